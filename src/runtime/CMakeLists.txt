target_sources(millrace_objects PRIVATE
  context.cpp
  crew.cpp
  dispatch.cpp
  drain.cpp
  flow.cpp
  settings.cpp
  station.cpp
  subscription.cpp
  supervisor.cpp
  verdict.cpp
  window_tuner.cpp
  worker.cpp)
