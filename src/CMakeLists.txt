include(GenerateExportHeader)

find_package(Threads REQUIRED)

# The library's code, compiled once. Tests of its insides link these objects, because the library hides their symbols.
add_library(millrace_objects OBJECT)
millrace_own_target(millrace_objects)
set_target_properties(millrace_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(millrace_objects PRIVATE -fno-semantic-interposition)
target_compile_definitions(millrace_objects PRIVATE millrace_EXPORTS)
target_include_directories(millrace_objects PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(millrace_objects PUBLIC Threads::Threads)
millrace_dependency(fmt TARGETS fmt::fmt DEBIAN libfmt-dev)

add_subdirectory(core)
add_subdirectory(client)
add_subdirectory(runtime)
add_subdirectory(exec)

# The test harness runs on this driver, so its option only withdraws the URL.
add_subdirectory(drivers/memory)
set(built_drivers $<$<BOOL:${MILLRACE_WITH_MEMORY}>:MILLRACE_WITH_MEMORY>)

foreach(driver IN ITEMS sqlite amqp stomp aws kafka)
  string(TOUPPER ${driver} upper)
  if(MILLRACE_WITH_${upper})
    add_subdirectory(drivers/${driver})
    list(APPEND built_drivers MILLRACE_WITH_${upper})
  endif()
endforeach()

if(MILLRACE_WITH_SQLITE)
  add_subdirectory(storage)
endif()
add_subdirectory(deduplicate)
add_subdirectory(app)
add_subdirectory(harness)
add_subdirectory(admin)

set_target_properties(millrace_objects PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources millrace_objects SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(MILLRACE_SHARED)
  add_library(millrace SHARED)
else()
  add_library(millrace STATIC)
endif()
add_library(millrace::millrace ALIAS millrace)
target_link_libraries(millrace PRIVATE $<BUILD_INTERFACE:millrace_objects> PUBLIC Threads::Threads)
target_compile_features(millrace PUBLIC cxx_std_20)
target_include_directories(millrace PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
set_target_properties(millrace PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
generate_export_header(millrace
  EXPORT_MACRO_NAME MILLRACE_API
  EXPORT_FILE_NAME ${PROJECT_BINARY_DIR}/include/millrace/export.hpp)

if(MILLRACE_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
