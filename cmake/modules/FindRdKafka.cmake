# Finds librdkafka, whose own CMake package Debian does not ship, and defines RdKafka::rdkafka.
find_path(RdKafka_INCLUDE_DIR librdkafka/rdkafka.h)
find_library(RdKafka_LIBRARY rdkafka)
mark_as_advanced(RdKafka_INCLUDE_DIR RdKafka_LIBRARY)

if(RdKafka_INCLUDE_DIR)
  file(STRINGS ${RdKafka_INCLUDE_DIR}/librdkafka/rdkafka.h RdKafka_VERSION REGEX "^#define RD_KAFKA_VERSION +0x")
  string(REGEX MATCH "0x(..)(..)(..)" RdKafka_VERSION "${RdKafka_VERSION}")
  math(EXPR RdKafka_VERSION_MAJOR "0x${CMAKE_MATCH_1}")
  math(EXPR RdKafka_VERSION_MINOR "0x${CMAKE_MATCH_2}")
  math(EXPR RdKafka_VERSION_PATCH "0x${CMAKE_MATCH_3}")
  set(RdKafka_VERSION ${RdKafka_VERSION_MAJOR}.${RdKafka_VERSION_MINOR}.${RdKafka_VERSION_PATCH})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(RdKafka REQUIRED_VARS RdKafka_LIBRARY RdKafka_INCLUDE_DIR VERSION_VAR RdKafka_VERSION)

if(RdKafka_FOUND AND NOT TARGET RdKafka::rdkafka)
  add_library(RdKafka::rdkafka UNKNOWN IMPORTED)
  set_target_properties(RdKafka::rdkafka PROPERTIES
    IMPORTED_LOCATION ${RdKafka_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${RdKafka_INCLUDE_DIR})
endif()
