millrace_test(kafka_parts INTERNAL SOURCES holdings_test.cpp pipe_test.cpp settings_test.cpp watermark_test.cpp)

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
find_package(RdKafka REQUIRED)
millrace_test_program(kafka SOURCES fixture.cpp group_test.cpp login_test.cpp publish_test.cpp retry_test.cpp
                                    rights_test.cpp start_test.cpp topic_test.cpp
                      LIBRARIES conformance_fixture RdKafka::rdkafka)
# For the owners of librdkafka's objects, which are all in one header.
target_include_directories(kafka_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
millrace_broker_test(kafka PROGRAM kafka_test BROKERS kafka ARGS --gtest_filter=-Slowly.*)
millrace_broker_test(kafka_slow PROGRAM kafka_test BROKERS kafka ARGS --gtest_filter=Slowly.* SLOW)

foreach(name IN ITEMS java kill)
  millrace_broker_test(${name} BROKERS kafka
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
            ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()
