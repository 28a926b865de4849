# Built only with the sqlite driver, which finds SQLite.
target_sources(millrace_objects PRIVATE database.cpp lock_file.cpp)
