millrace_test(stomp_protocol INTERNAL SOURCES protocol_test.cpp)

millrace_test_program(stomp SOURCES connection_test.cpp consumer_test.cpp fixture.cpp producer_test.cpp
                      LIBRARIES conformance_fixture)
millrace_broker_test(stomp PROGRAM stomp_test BROKERS activemq)
millrace_broker_test(stomp_peers BROKERS activemq
  COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
          ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/peers_test.py)

# Any build compiles the fuzz target, and clang's AddressSanitizer build runs it.
add_library(stomp_fuzz_target OBJECT fuzz.cpp)
millrace_own_target(stomp_fuzz_target)
target_link_libraries(stomp_fuzz_target PRIVATE millrace_objects)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
  set(codec ${PROJECT_SOURCE_DIR}/src/drivers/stomp/frame.cpp ${PROJECT_SOURCE_DIR}/src/drivers/stomp/message.cpp)
  set_source_files_properties(${codec} TARGET_DIRECTORY millrace_objects PROPERTIES
    COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  add_executable(stomp_fuzz)
  target_link_libraries(stomp_fuzz PRIVATE stomp_fuzz_target millrace_objects)
  target_link_options(stomp_fuzz PRIVATE -fsanitize=fuzzer)
  add_test(NAME stomp_fuzz COMMAND stomp_fuzz -max_total_time=5 -max_len=600)
endif()
