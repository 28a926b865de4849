cmake_minimum_required(VERSION 3.25)
project(millrace
  VERSION 0.1.0
  DESCRIPTION "Message workers for C++"
  LANGUAGES CXX)

option(MILLRACE_WITH_MEMORY "Build the memory: driver" ON)
option(MILLRACE_WITH_SQLITE "Build the sqlite: driver" ON)
option(MILLRACE_WITH_AMQP "Build the amqp: driver, for RabbitMQ" ON)
option(MILLRACE_WITH_KAFKA "Build the kafka: driver" ON)
option(MILLRACE_WITH_STOMP "Build the stomp: driver, for ActiveMQ" ON)
option(MILLRACE_WITH_AWS "Build the sqs: driver, for SQS and SNS" ON)
# Inside another project, a static library leaves that project with nothing of ours to install.
option(MILLRACE_SHARED "Build a shared library, not a static one" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_INSTALL "Add Millrace's install rules" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_COMMAND "Build the millrace command" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_EXAMPLES "Build the examples" OFF)
option(MILLRACE_BUILD_TESTS "Build the tests" OFF)
option(MILLRACE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(MILLRACE_FUZZ "With the tests, clang and a sanitizer: link and run the fuzzers" OFF)
option(MILLRACE_UNITY "Compile each folder as one unit: quicker from cold, slower after one edit" ON)
option(MILLRACE_WERROR "Treat warnings in Millrace's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
add_subdirectory(src)

if(MILLRACE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(MILLRACE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(MILLRACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(MILLRACE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(MILLRACE_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
