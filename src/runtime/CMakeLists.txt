target_sources(millrace_objects PRIVATE
  context.cpp
  crash_journal.cpp
  crew.cpp
  dispatch.cpp
  drain.cpp
  fit.cpp
  flow.cpp
  quarantine.cpp
  settings.cpp
  solitude.cpp
  station.cpp
  subscription.cpp
  supervisor.cpp
  suspects.cpp
  verdict.cpp
  window_tuner.cpp
  worker.cpp)
