include(${PROJECT_SOURCE_DIR}/src/net/CMakeLists.txt)

millrace_dependency(rabbitmq-c CONFIG TARGETS rabbitmq::rabbitmq DEBIAN librabbitmq-dev)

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
  needs.cpp
  outflow.cpp
  producer.cpp
  properties.cpp
  reserve.cpp
  session.cpp
  settings.cpp
  subscription.cpp
  unsettled.cpp)
