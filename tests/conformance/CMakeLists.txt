# The fixture serves the tests of behaviour too.
add_library(conformance_fixture OBJECT fixture.cpp)
millrace_own_target(conformance_fixture)
target_compile_options(conformance_fixture PRIVATE -O0)
target_link_libraries(conformance_fixture PUBLIC millrace::millrace GTest::gmock)

millrace_test_program(conformance
  SOURCES features_test.cpp messages_test.cpp order_test.cpp workers_test.cpp
  LIBRARIES conformance_fixture)
millrace_broker_test(conformance PROGRAM conformance_test BROKERS memory ${durable_brokers})
millrace_broker_test(conformance PROGRAM conformance_test BROKERS rabbitmq3 rabbitmq4 QUERY queue_type=quorum)
