target_sources(millrace_objects PRIVATE memory_store.cpp middleware.cpp)

if(MILLRACE_WITH_SQLITE)
  target_sources(millrace_objects PRIVATE sqlite_store.cpp)
else()
  target_sources(millrace_objects PRIVATE sqlite_left_out.cpp)
endif()
