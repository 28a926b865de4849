target_sources(millrace_objects PRIVATE
  app.cpp
  brokers.cpp
  drivers.cpp
  exec_handlers.cpp
  flags.cpp
  launch.cpp
  overrides.cpp
  registry.cpp
  run.cpp
  selection.cpp)

millrace_dependency(CLI11 TARGETS CLI11::CLI11 DEBIAN libcli11-dev HEADER_ONLY)

# Only the table of drivers knows which were built.
set_source_files_properties(drivers.cpp TARGET_DIRECTORY millrace_objects
                            PROPERTIES COMPILE_DEFINITIONS "${built_drivers}")
# It runs once, and CLI11 is slow to optimise.
set_source_files_properties(flags.cpp TARGET_DIRECTORY millrace_objects PROPERTIES COMPILE_OPTIONS -O0)
