find_package(GTest REQUIRED)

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
endfunction()

add_subdirectory(core)
add_subdirectory(json)
