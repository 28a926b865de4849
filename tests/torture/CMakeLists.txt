add_custom_target(torture COMMENT "The programs of scripts/torture")
foreach(program IN ITEMS publisher worker flood)
  add_executable(torture_${program} ${program}.cpp)
  millrace_own_target(torture_${program})
  target_compile_options(torture_${program} PRIVATE -O0)
  target_link_libraries(torture_${program} PRIVATE millrace::millrace)
  add_dependencies(torture torture_${program})
endforeach()

# torture_test(NAME FILE [what millrace_broker_test takes]) runs one of this folder's Python files.
function(torture_test name file)
  millrace_broker_test(${name} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E env BUILD_DIR=${PROJECT_BINARY_DIR}
            ${MILLRACE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}.py)
endfunction()

set(short_run --brief --messages 3000 --faults 13)
torture_test(torture torture BROKERS ${durable_brokers} ARGS ${short_run})
torture_test(torture torture BROKERS rabbitmq3 rabbitmq4 QUERY queue_type=quorum ARGS ${short_run} SLOW)
torture_test(torture_checker checker_test BROKERS sqlite)

torture_test(orphans recovery_test BROKERS sqlite rabbitmq3 rabbitmq4 activemq ARGS Orphans)
torture_test(orphans recovery_test BROKERS kafka sqs ARGS Orphans SLOW)
torture_test(frozen_stop recovery_test BROKERS rabbitmq3 rabbitmq4 ARGS FrozenBroker)
torture_test(frozen_stop recovery_test BROKERS sqlite activemq kafka sqs ARGS FrozenBroker SLOW)

torture_test(flat_memory memory_test BROKERS sqlite kafka ARGS TenMillion SLOW)
torture_test(flat_memory memory_test BROKERS rabbitmq3 activemq ARGS Backlog SLOW)
torture_test(flat_memory_in_outage memory_test BROKERS ${durable_brokers} ARGS BrokerDown SLOW)
