find_package(GTest REQUIRED)

set(MILLRACE_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python for tests; Debian's own sees python3-pika")

# millrace_test_program(NAME [INTERNAL] SOURCES ... [LIBRARIES ...])
# Builds NAME_test. An INTERNAL program sees src/; any other sees only what users see.
function(millrace_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  millrace_own_target(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0) # Tests are many and short: they cost more to compile than to run.
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main ${arg_LIBRARIES}
                                             $<IF:$<BOOL:${arg_INTERNAL}>,millrace_objects,millrace::millrace>)
endfunction()

# The same, for a program that needs no broker: it also becomes the test NAME.
function(millrace_test name)
  millrace_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Checks that this folder's refused.cpp, with MISTAKE defined, fails to compile and says why.
function(millrace_refusal mistake message)
  string(TOLOWER refuses_${mistake} name)
  add_test(NAME ${name}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake} -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "static assertion failed.*${message}")
endfunction()

# millrace_broker_test(NAME {PROGRAM target | COMMAND word...} BROKERS broker...
#                      [QUERY key=value] [ARGS ...] [SLOW] [TIMEOUT seconds])
# Adds the test NAME.BROKER[.QUERY] for each broker whose driver is built; scripts/with-broker sets its environment.
# Its labels are the broker, "server" if that has to be started, and "slow". Those two kinds need `ctest -C all`.
function(millrace_broker_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SLOW" "PROGRAM;QUERY;TIMEOUT" "COMMAND;BROKERS;ARGS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_BROKERS OR NOT (DEFINED arg_PROGRAM OR DEFINED arg_COMMAND))
    message(FATAL_ERROR "millrace_broker_test(${name}) takes PROGRAM or COMMAND, and BROKERS")
  endif()
  if(arg_PROGRAM)
    set(arg_COMMAND $<TARGET_FILE:${arg_PROGRAM}>)
  endif()
  if(NOT arg_TIMEOUT AND arg_SLOW)
    set(arg_TIMEOUT 1200)
  elseif(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 600)
  endif()

  set(driver_of_memory MEMORY)
  set(driver_of_sqlite SQLITE)
  set(driver_of_rabbitmq3 AMQP)
  set(driver_of_rabbitmq4 AMQP)
  set(driver_of_activemq STOMP)
  set(driver_of_kafka KAFKA)
  set(driver_of_sqs AWS)

  foreach(broker IN LISTS arg_BROKERS)
    if(NOT DEFINED driver_of_${broker})
      message(FATAL_ERROR "millrace_broker_test(${name}): unknown broker \"${broker}\"")
    elseif(NOT MILLRACE_WITH_${driver_of_${broker}})
      continue()
    endif()

    set(labels "")
    if(NOT broker MATCHES "^(memory|sqlite)$")
      list(APPEND labels server)
    endif()
    if(arg_SLOW)
      list(APPEND labels slow)
    endif()
    set(only_when_asked "")
    if(labels)
      set(only_when_asked CONFIGURATIONS all)
    endif()

    string(JOIN . test ${name} ${broker} ${arg_QUERY})
    string(JOIN ? target ${broker} ${arg_QUERY})
    add_test(NAME ${test} ${only_when_asked}
             COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-broker ${target} ${arg_COMMAND} ${arg_ARGS})
    list(APPEND labels ${broker})
    # A test may restart its broker, so no two share one even under `ctest -j`.
    set_tests_properties(${test} PROPERTIES LABELS "${labels}" TIMEOUT ${arg_TIMEOUT} RESOURCE_LOCK ${broker})
  endforeach()
endfunction()

add_library(bare_ends OBJECT support/bare.cpp support/process.cpp)
millrace_own_target(bare_ends)
target_compile_options(bare_ends PRIVATE -O0)
target_include_directories(bare_ends PUBLIC . ${PROJECT_SOURCE_DIR}/src)
# Its users bring the library or its objects, and must not get both.
target_include_directories(bare_ends PRIVATE $<TARGET_PROPERTY:millrace,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(bare_ends PRIVATE cxx_std_20)
target_link_libraries(bare_ends PRIVATE GTest::gmock)

# The shared suites run unchanged on each of these.
set(durable_brokers
  activemq
  kafka
  sqlite
  sqs
  rabbitmq3
  rabbitmq4)
# On SQS each stop waits out a poll, so suites that stop often are SLOW there.
set(quick_brokers ${durable_brokers})
list(REMOVE_ITEM quick_brokers sqs)

add_subdirectory(admin)
add_subdirectory(conformance)
add_subdirectory(behaviour)
add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(core)
add_subdirectory(exec)
add_subdirectory(fuzz)
add_subdirectory(json)
add_subdirectory(links)
add_subdirectory(runtime)
add_subdirectory(torture)
add_subdirectory(wire)
if(MILLRACE_WITH_SQLITE)
  add_subdirectory(deduplicate)
  add_subdirectory(sqlite)
endif()
if(MILLRACE_WITH_AMQP)
  add_subdirectory(amqp)
endif()
if(MILLRACE_WITH_AWS)
  add_subdirectory(aws)
endif()
if(MILLRACE_WITH_KAFKA)
  add_subdirectory(kafka)
endif()
if(MILLRACE_WITH_STOMP)
  add_subdirectory(stomp)
endif()
