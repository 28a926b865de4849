# What `cmake --install` puts in a prefix. Nothing there names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/millrace)

install(TARGETS millrace EXPORT millrace-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT millrace-targets NAMESPACE millrace:: DESTINATION ${package_folder})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/millrace ${PROJECT_BINARY_DIR}/include/millrace TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/millrace RENAME copyright)

# Those who write a driver compile the conformance suite themselves, with their own GoogleTest.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tests/conformance DESTINATION ${package_folder} FILES_MATCHING PATTERN "*.?pp")

if(TARGET millrace_command)
  if(MILLRACE_SHARED)
    file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET millrace_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
  endif()
  install(TARGETS millrace_command)
  install(FILES ${PROJECT_SOURCE_DIR}/docs/millrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# A shared library brings its own dependencies. Those of a static one are left for the user's link.
set(find_calls "")
set(linked_targets "")
if(NOT MILLRACE_SHARED)
  get_property(find_calls TARGET millrace_objects PROPERTY MILLRACE_FIND_CALLS)
  get_property(linked_targets TARGET millrace_objects PROPERTY MILLRACE_LINKED_TARGETS)
  list(JOIN find_calls "\n" find_calls)
  list(TRANSFORM linked_targets REPLACE ".+" "$<LINK_ONLY:\\0>")
  list(JOIN linked_targets " " linked_targets)
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/millrace-config.cmake.in package/millrace-config.cmake @ONLY)
# Before 1.0, a new minor version may change the API.
write_basic_package_version_file(package/millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ ${CMAKE_CURRENT_LIST_DIR}/modules DESTINATION ${package_folder})
