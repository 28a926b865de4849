target_sources(millrace_objects PRIVATE
  batch.cpp
  context.cpp
  crash_journal.cpp
  crew.cpp
  cron.cpp
  dispatch.cpp
  drain.cpp
  fit.cpp
  flow.cpp
  flow_batches.cpp
  quarantine.cpp
  schedule.cpp
  settings.cpp
  solitude.cpp
  station.cpp
  subscription.cpp
  supervisor.cpp
  suspects.cpp
  timetable.cpp
  verdict.cpp
  window_tuner.cpp
  worker.cpp)

millrace_dependency(absl TARGETS absl::time DEBIAN libabsl-dev tzdata)
