millrace_test(json SOURCES mapping_test.cpp)
