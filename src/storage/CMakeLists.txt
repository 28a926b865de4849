millrace_dependency(SQLite3 TARGETS SQLite::SQLite3 DEBIAN libsqlite3-dev)

target_sources(millrace_objects PRIVATE database.cpp lock_file.cpp)
