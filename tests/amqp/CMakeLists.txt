millrace_test(amqp_protocol INTERNAL SOURCES protocol_test.cpp)

millrace_test_program(amqp INTERNAL SOURCES
  connection_test.cpp consumer_test.cpp delay_test.cpp fixture.cpp interop_test.cpp order_test.cpp priority_test.cpp
  producer_test.cpp reply_test.cpp worker_test.cpp
  ../conformance/fixture.cpp LIBRARIES bare_ends)
target_compile_definitions(amqp_test PRIVATE
  MILLRACE_PYTHON="${MILLRACE_PYTHON}" MILLRACE_PLAIN_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/plain_client.py")
millrace_broker_test(amqp PROGRAM amqp_test BROKERS rabbitmq3 rabbitmq4)
