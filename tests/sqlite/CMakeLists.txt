millrace_test(sqlite INTERNAL SOURCES file_test.cpp fixture.cpp process_test.cpp queue_test.cpp)
