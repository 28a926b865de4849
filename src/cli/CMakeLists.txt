add_executable(millrace_command
  check.cpp
  command.cpp
  console.cpp
  dead.cpp
  interruption.cpp
  main.cpp
  moment.cpp
  move.cpp
  output.cpp
  publish.cpp
  read.cpp
  seek.cpp
  stats.cpp
  sweeping.cpp
  table.cpp
  target.cpp
  worker.cpp)
millrace_own_target(millrace_command)
set_target_properties(millrace_command PROPERTIES
  OUTPUT_NAME millrace
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(millrace_command PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace_command PRIVATE millrace::millrace)
millrace_dependency(CLI11 TARGETS CLI11::CLI11 DEBIAN libcli11-dev FOR millrace_command)
millrace_dependency(fmt TARGETS fmt::fmt DEBIAN libfmt-dev FOR millrace_command)

# It runs once, and CLI11 is slow to optimise.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
