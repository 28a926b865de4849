target_sources(millrace_objects PRIVATE
  arena.cpp
  binding.cpp
  body.cpp
  digits.cpp
  error.cpp
  event_codec.cpp
  file.cpp
  log.cpp
  marks.cpp
  message.cpp
  message_json.cpp
  random_name.cpp
  text.cpp
  time.cpp
  url.cpp)
add_subdirectory(json)

millrace_dependency(OpenSSL 3 TARGETS OpenSSL::Crypto DEBIAN libssl-dev)
