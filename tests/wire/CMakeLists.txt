millrace_test_program(wire SOURCES faults_test.cpp LIBRARIES bare_ends conformance_fixture)
target_compile_definitions(wire_test PRIVATE
  MILLRACE_PYTHON="${MILLRACE_PYTHON}" MILLRACE_TESTS="${PROJECT_SOURCE_DIR}/tests")

set(quickly PROGRAM wire_test ARGS --gtest_filter=-AtLength.*)
millrace_broker_test(wire ${quickly} BROKERS activemq rabbitmq3 rabbitmq4)
millrace_broker_test(wire ${quickly} BROKERS rabbitmq3 rabbitmq4 QUERY queue_type=quorum SLOW)
millrace_broker_test(wire_slow PROGRAM wire_test BROKERS activemq rabbitmq3 rabbitmq4
                     ARGS --gtest_filter=AtLength.*-*SixteenThreads* SLOW)
# Not SLOW, so that the sanitizers' stages run it.
millrace_broker_test(threads PROGRAM wire_test BROKERS rabbitmq3 rabbitmq4 ARGS --gtest_filter=*SixteenThreads*)
millrace_broker_test(threads PROGRAM wire_test BROKERS activemq ARGS --gtest_filter=*SixteenThreads* SLOW)
