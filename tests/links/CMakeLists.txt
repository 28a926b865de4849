millrace_test_program(links SOURCES links_test.cpp LIBRARIES conformance_fixture)
millrace_broker_test(links PROGRAM links_test BROKERS kafka sqs ARGS --gtest_filter=-Slowly.*)
millrace_broker_test(links_slow PROGRAM links_test BROKERS kafka sqs ARGS --gtest_filter=Slowly.* SLOW)
