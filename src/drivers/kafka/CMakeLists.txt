list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake/modules)
millrace_dependency(RdKafka 2.0.2 TARGETS RdKafka::rdkafka DEBIAN librdkafka-dev)

target_sources(millrace_objects PRIVATE
  admin.cpp
  admin_offsets.cpp
  c11_threads.cpp
  client.cpp
  commits.cpp
  consumer.cpp
  driver.cpp
  holdings.cpp
  intake.cpp
  pipe.cpp
  record.cpp
  sender.cpp
  session.cpp
  settings.cpp
  topics.cpp
  watermark.cpp)
