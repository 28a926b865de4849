find_package(simdjson REQUIRED)

target_sources(millrace_objects PRIVATE
  path.cpp
  reader.cpp
  storage.cpp
  value.cpp
  writer.cpp)
target_link_libraries(millrace_objects PRIVATE simdjson::simdjson)
