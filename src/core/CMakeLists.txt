target_sources(millrace_objects PRIVATE
  binding.cpp
  error.cpp
  arena.cpp
  text.cpp
  time.cpp
  url.cpp)
add_subdirectory(json)
