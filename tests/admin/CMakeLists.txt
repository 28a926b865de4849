# web_test(FILE [what millrace_broker_test takes]) runs a file of tests that drive whole programs over HTTP.
function(web_test file)
  millrace_broker_test(${file} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
            ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py)
endfunction()

if(MILLRACE_WITH_MEMORY)
  millrace_test_program(admin SOURCES worker_test.cpp)
  millrace_broker_test(admin PROGRAM admin_test BROKERS memory ARGS --gtest_filter=Admin.*)
  millrace_broker_test(admin_stall PROGRAM admin_test BROKERS memory ARGS --gtest_filter=Stall.* SLOW)
  target_compile_definitions(admin_test PRIVATE MILLRACE_PROMTOOL="${PROJECT_SOURCE_DIR}/scripts/promtool")
endif()
web_test(endpoints BROKERS sqlite)
web_test(backlog BROKERS ${durable_brokers})
web_test(console BROKERS ${durable_brokers})
web_test(guards BROKERS sqlite)
web_test(page BROKERS sqlite)
web_test(deploy BROKERS sqlite)
