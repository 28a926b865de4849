millrace_test_program(sqlite INTERNAL SOURCES
  disk_test.cpp
  file_test.cpp
  fixture.cpp
  order_test.cpp
  priority_test.cpp
  process_test.cpp
  queue_test.cpp
  reply_test.cpp
  sweep_test.cpp
  unique_test.cpp)
add_test(NAME sqlite COMMAND sqlite_test --gtest_filter=-Slow*)
set_tests_properties(sqlite PROPERTIES TIMEOUT 300)
millrace_broker_test(crowd PROGRAM sqlite_test BROKERS sqlite SLOW ARGS --gtest_filter=Slow*)
