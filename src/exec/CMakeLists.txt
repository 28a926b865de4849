target_sources(millrace_objects PRIVATE
  answer.cpp
  call.cpp
  once.cpp
  process.cpp
  program.cpp
  runner.cpp
  session.cpp
  stream.cpp
  variables.cpp)
