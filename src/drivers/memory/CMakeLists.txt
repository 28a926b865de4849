target_sources(millrace_objects PRIVATE driver.cpp pages.cpp queue.cpp store.cpp)
