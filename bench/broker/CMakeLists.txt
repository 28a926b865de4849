if(NOT (MILLRACE_BUILD_COMMAND AND MILLRACE_WITH_AMQP AND MILLRACE_WITH_KAFKA))
  message(STATUS "broker_bench is left out: it needs the command, and the amqp and kafka drivers")
  return()
endif()

add_executable(broker_bench
  bare_amqp.cpp
  bare_kafka.cpp
  command.cpp
  latency.cpp
  main.cpp
  meter.cpp
  rest.cpp
  rig.cpp
  width.cpp
  window.cpp
  work.cpp)
millrace_own_target(broker_bench)
add_dependencies(broker_bench millrace_command)
target_compile_definitions(broker_bench PRIVATE MILLRACE_COMMAND="$<TARGET_FILE:millrace_command>")
target_include_directories(broker_bench PRIVATE .. ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(broker_bench PRIVATE millrace::millrace benchmark::benchmark)

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
millrace_dependency(RdKafka TARGETS RdKafka::rdkafka DEBIAN librdkafka-dev FOR broker_bench)
millrace_dependency(rabbitmq-c CONFIG TARGETS rabbitmq::rabbitmq DEBIAN librabbitmq-dev FOR broker_bench)
