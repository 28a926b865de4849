target_sources(millrace_objects PRIVATE
  connection.cpp
  copy.cpp
  delivery.cpp
  draft.cpp
  endpoint.cpp
  handle.cpp
  pipeline.cpp
  publisher.cpp
  receiver.cpp
  replies.cpp
  request.cpp
  trace.cpp)
