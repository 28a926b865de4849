# `cpack` makes one Debian package of the library, its headers and the command.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Millrace contributors")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Write a typed handler once, and choose its message broker with a URL.\n"
  "This package holds the library, its headers and the millrace command.")
string(JOIN "" CPACK_DEBIAN_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${MILLRACE_SHARED})

set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata) # Schedules read it, and no link shows that.
if(NOT MILLRACE_SHARED)
  get_property(packages TARGET millrace_objects PROPERTY MILLRACE_DEBIAN_PACKAGES)
  list(REMOVE_DUPLICATES packages)
  list(APPEND packages ${CPACK_DEBIAN_PACKAGE_DEPENDS})
  list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()

include(CPack)
