millrace_test(stomp_protocol INTERNAL SOURCES protocol_test.cpp)

millrace_test_program(stomp SOURCES
  bare_test.cpp connection_test.cpp consumer_test.cpp fixture.cpp priority_test.cpp producer_test.cpp reply_test.cpp
  LIBRARIES bare_ends conformance_fixture)
target_compile_definitions(stomp_test PRIVATE
  MILLRACE_PYTHON="${MILLRACE_PYTHON}" MILLRACE_PLAIN_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/plain_client.py")
millrace_broker_test(stomp PROGRAM stomp_test BROKERS activemq)
millrace_broker_test(stomp_peers BROKERS activemq
  COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
          ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/peers_test.py)
