target_sources(millrace_objects PRIVATE
  census.cpp
  console.cpp
  desk.cpp
  endpoints.cpp
  findings.cpp
  gate.cpp
  http_server.cpp
  metrics.cpp
  tasks.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)

# The console's files go into the library just as they are written.
file(GLOB page_files CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(page_cases "")
foreach(path IN LISTS page_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND page_cases "    if (name == \"${name}\") return R\"page(${content})page\";\n")
endforeach()
configure_file(page.cpp.in page.cpp @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page.cpp TARGET_DIRECTORY millrace_objects
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
millrace_dependency(PrometheusCore TARGETS Prometheus::core DEBIAN prometheus-cpp-dev)
millrace_dependency(Boost 1.81 CONFIG TARGETS Boost::headers DEBIAN libboost1.81-dev HEADER_ONLY)

# It serves a request or two a second, and Beast is slow to optimise. The drivers come first in the link, so the Asio
# that they run is their own, optimised copy.
set_source_files_properties(http_server.cpp TARGET_DIRECTORY millrace_objects
                            PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED COMPILE_OPTIONS -O0)
