include(${PROJECT_SOURCE_DIR}/src/net/CMakeLists.txt)

find_package(PkgConfig REQUIRED)
pkg_check_modules(millrace_rabbitmq REQUIRED librabbitmq>=0.11)

target_sources(millrace_objects PRIVATE
  assembler.cpp
  attach.cpp
  backlog.cpp
  channel.cpp
  connection.cpp
  consumer.cpp
  driver.cpp
  errand.cpp
  fields.cpp
  ladder.cpp
  methods.cpp
  outflow.cpp
  producer.cpp
  properties.cpp
  session.cpp
  settings.cpp
  subscription.cpp
  unsettled.cpp)
target_include_directories(millrace_objects SYSTEM PRIVATE ${millrace_rabbitmq_INCLUDE_DIRS})
target_link_libraries(millrace_objects PRIVATE ${millrace_rabbitmq_LINK_LIBRARIES})
