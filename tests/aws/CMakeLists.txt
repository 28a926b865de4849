add_library(aws_loopback_only SHARED loopback_only.cpp)
millrace_own_target(aws_loopback_only)
# It is preloaded into programs that have no sanitizer's runtime.
target_compile_options(aws_loopback_only PRIVATE -fno-sanitize=all)
target_link_options(aws_loopback_only PRIVATE -fno-sanitize=all INTERFACE LINKER:--no-as-needed)

millrace_test(aws_settings INTERNAL SOURCES credentials_test.cpp settings_test.cpp stub.cpp topology_test.cpp
  LIBRARIES aws_loopback_only)

millrace_test_program(aws INTERNAL SOURCES consumer_test.cpp producer_test.cpp stub.cpp
  ../conformance/fixture.cpp LIBRARIES aws_loopback_only)
millrace_broker_test(aws PROGRAM aws_test BROKERS sqs)

add_executable(aws_subscriber subscriber.cpp)
millrace_own_target(aws_subscriber)
target_compile_options(aws_subscriber PRIVATE -O0)
target_link_libraries(aws_subscriber PRIVATE millrace::millrace)

foreach(peer IN ITEMS boto3 moto)
  millrace_broker_test(${peer} BROKERS sqs
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
            PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/pycache LD_PRELOAD=$<TARGET_FILE:aws_loopback_only>
            ${PROJECT_SOURCE_DIR}/scripts/brokers python ${CMAKE_CURRENT_SOURCE_DIR}/with_${peer}_test.py)
endforeach()
