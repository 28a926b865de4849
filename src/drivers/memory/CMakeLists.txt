target_sources(millrace_objects PRIVATE driver.cpp queue.cpp store.cpp)
