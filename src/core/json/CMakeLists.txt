millrace_dependency(simdjson TARGETS simdjson::simdjson DEBIAN libsimdjson-dev)

target_sources(millrace_objects PRIVATE
  path.cpp
  reader.cpp
  storage.cpp
  value.cpp
  writer.cpp)
