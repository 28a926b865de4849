target_sources(millrace_objects PRIVATE
  dice.cpp
  harness.cpp
  run_handler.cpp
  saboteur.cpp
  sandbox.cpp
  simulation.cpp
  soloist.cpp)
