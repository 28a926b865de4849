find_package(SQLite3 REQUIRED)

target_link_libraries(millrace_objects PUBLIC SQLite::SQLite3)
target_sources(millrace_objects PRIVATE
  catalog.cpp
  claims.cpp
  consumer.cpp
  database.cpp
  driver.cpp
  format.cpp
  holdings.cpp
  leases.cpp
  lock_file.cpp
  messages.cpp
  producer.cpp
  store.cpp
  system.cpp
  writer.cpp)
