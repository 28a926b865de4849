# Each driver that opens sockets includes this file; the first one counts.
include_guard(GLOBAL)

millrace_dependency(Boost 1.81 CONFIG TARGETS Boost::headers DEBIAN libboost1.81-dev HEADER_ONLY)
millrace_dependency(OpenSSL 3 TARGETS OpenSSL::SSL DEBIAN libssl-dev)

target_sources(millrace_objects PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/link.cpp
  ${CMAKE_CURRENT_LIST_DIR}/loop.cpp
  ${CMAKE_CURRENT_LIST_DIR}/stream.cpp)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/loop.cpp TARGET_DIRECTORY millrace_objects
  PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED)
