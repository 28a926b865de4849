millrace_test_program(behaviour SOURCES events_test.cpp handlers_test.cpp jobs_test.cpp LIBRARIES conformance_fixture)
millrace_broker_test(behaviour PROGRAM behaviour_test BROKERS ${durable_brokers})
