add_library(aws_loopback_only SHARED loopback_only.cpp)
millrace_own_target(aws_loopback_only)
# It is preloaded into programs that have no sanitizer's runtime.
target_compile_options(aws_loopback_only PRIVATE -fno-sanitize=all)
target_link_options(aws_loopback_only PRIVATE -fno-sanitize=all INTERFACE LINKER:--no-as-needed)

millrace_test(aws_settings INTERNAL SOURCES credentials_test.cpp settings_test.cpp signer_test.cpp stub.cpp
  topology_test.cpp LIBRARIES aws_loopback_only)

millrace_test_program(aws INTERNAL SOURCES consumer_test.cpp fixture.cpp producer_test.cpp slow_test.cpp stub.cpp
  ../conformance/fixture.cpp LIBRARIES aws_loopback_only)
millrace_broker_test(aws PROGRAM aws_test BROKERS sqs ARGS --gtest_filter=-Slowly.*)
millrace_broker_test(aws_slow PROGRAM aws_test BROKERS sqs ARGS --gtest_filter=Slowly.* SLOW)
millrace_broker_test(long_poll BROKERS sqs SLOW
  COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
          ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/stop_test.py)

add_executable(aws_subscriber subscriber.cpp)
millrace_own_target(aws_subscriber)
target_compile_options(aws_subscriber PRIVATE -O0)
target_link_libraries(aws_subscriber PRIVATE millrace::millrace)

# The tests may reach only loopback, so their Python is installed before they start.
add_test(NAME aws_python CONFIGURATIONS all
         COMMAND ${PROJECT_SOURCE_DIR}/scripts/brokers python -c "import boto3, moto")
set_tests_properties(aws_python PROPERTIES FIXTURES_SETUP aws_python LABELS "server;sqs" TIMEOUT 600)
foreach(peer IN ITEMS boto3 moto)
  millrace_broker_test(${peer} BROKERS sqs
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
            PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/pycache LD_PRELOAD=$<TARGET_FILE:aws_loopback_only>
            ${PROJECT_SOURCE_DIR}/scripts/brokers python ${CMAKE_CURRENT_SOURCE_DIR}/with_${peer}_test.py)
  set_tests_properties(${peer}.sqs PROPERTIES FIXTURES_REQUIRED aws_python)
endforeach()
