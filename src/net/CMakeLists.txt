# Each driver that opens sockets includes this file; the first one counts.
include_guard(GLOBAL)

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)

target_sources(millrace_objects PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/link.cpp
  ${CMAKE_CURRENT_LIST_DIR}/loop.cpp
  ${CMAKE_CURRENT_LIST_DIR}/stream.cpp)
target_link_libraries(millrace_objects PRIVATE Boost::headers OpenSSL::SSL)
