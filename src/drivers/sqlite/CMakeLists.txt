millrace_dependency(SQLite3 TARGETS SQLite::SQLite3 DEBIAN libsqlite3-dev)

target_sources(millrace_objects PRIVATE
  catalog.cpp
  claims.cpp
  consumer.cpp
  driver.cpp
  format.cpp
  holdings.cpp
  keys.cpp
  leases.cpp
  messages.cpp
  parcel.cpp
  producer.cpp
  routes.cpp
  store.cpp
  unique.cpp
  watchdog.cpp
  writer.cpp)
