millrace_test_program(behaviour
  SOURCES capabilities_test.cpp events_test.cpp handlers_test.cpp jobs_test.cpp once_test.cpp
  LIBRARIES conformance_fixture)
target_compile_definitions(behaviour_test PRIVATE MILLRACE_DOCS="${PROJECT_SOURCE_DIR}/docs")
millrace_broker_test(behaviour PROGRAM behaviour_test BROKERS memory ${quick_brokers})
millrace_broker_test(behaviour PROGRAM behaviour_test BROKERS sqs SLOW)

millrace_test_program(ticks SOURCES ticks_test.cpp LIBRARIES conformance_fixture)
millrace_broker_test(ticks PROGRAM ticks_test BROKERS activemq kafka sqlite sqs rabbitmq3 SLOW)
