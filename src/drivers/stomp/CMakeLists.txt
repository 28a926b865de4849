include(${PROJECT_SOURCE_DIR}/src/net/CMakeLists.txt)

target_sources(millrace_objects PRIVATE
  consumer.cpp
  driver.cpp
  errand.cpp
  frame.cpp
  holdings.cpp
  java_text.cpp
  message.cpp
  outflow.cpp
  producer.cpp
  session.cpp
  settings.cpp
  subscription.cpp)
