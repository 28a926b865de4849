add_executable(subject subject.cpp)
millrace_own_target(subject)
target_compile_options(subject PRIVATE -O0)
target_link_libraries(subject PRIVATE millrace::millrace)

# program_test(FILE [what millrace_broker_test takes]) runs a file of tests that drive whole programs.
function(program_test file)
  millrace_broker_test(${file} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/torture
            ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py)
endfunction()

program_test(command BROKERS ${durable_brokers})
program_test(process BROKERS ${durable_brokers})
# After each crash, Kafka keeps the dead worker's partitions until its session ends.
set(short_sessions BROKERS kafka QUERY session.timeout.ms=2000 SLOW)
program_test(quarantine BROKERS sqlite rabbitmq3 rabbitmq4 activemq)
program_test(quarantine BROKERS rabbitmq3 rabbitmq4 QUERY queue_type=quorum SLOW)
program_test(quarantine BROKERS sqs SLOW)
program_test(quarantine ${short_sessions})
program_test(mistakes BROKERS sqlite)
program_test(help BROKERS sqlite)
program_test(terminal BROKERS sqlite)
program_test(check BROKERS ${durable_brokers})
program_test(dead BROKERS ${durable_brokers})
program_test(dead BROKERS rabbitmq4 QUERY queue_type=quorum)
program_test(move BROKERS ${durable_brokers})
program_test(replay BROKERS sqlite rabbitmq4)
program_test(replay BROKERS rabbitmq3 activemq kafka sqs SLOW)
program_test(seek BROKERS kafka)
millrace_broker_test(command_memory BROKERS sqlite rabbitmq4 SLOW
  COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR}
          ${PROJECT_SOURCE_DIR}/bench/command --most-growth 12 100000 300000)
program_test(worker BROKERS ${durable_brokers})
program_test(children BROKERS sqlite)
set(servers ${durable_brokers})
list(REMOVE_ITEM servers sqlite)
program_test(outage BROKERS ${servers})
program_test(login BROKERS activemq rabbitmq3 rabbitmq4)
program_test(crash BROKERS sqlite)
program_test(crash BROKERS rabbitmq3 rabbitmq4 SLOW)
program_test(crash ${short_sessions})
if(MILLRACE_BUILD_EXAMPLES)
  program_test(examples BROKERS ${durable_brokers})
  program_test(harness_examples BROKERS sqlite)
endif()

add_test(NAME manual COMMAND ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
