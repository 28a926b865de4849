target_sources(millrace_objects PRIVATE
  census.cpp
  endpoints.cpp
  http_server.cpp
  metrics.cpp)

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
millrace_dependency(PrometheusCore TARGETS Prometheus::core DEBIAN prometheus-cpp-dev)
millrace_dependency(Boost 1.81 CONFIG TARGETS Boost::headers DEBIAN libboost1.81-dev HEADER_ONLY)

# It serves a request or two a second, and Beast is slow to optimise. The drivers come first in the link, so the Asio
# that they run is their own, optimised copy.
set_source_files_properties(http_server.cpp TARGET_DIRECTORY millrace_objects
                            PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_NO_DEPRECATED COMPILE_OPTIONS -O0)
