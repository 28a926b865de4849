millrace_test(deduplicate INTERNAL SOURCES file_test.cpp middleware_test.cpp store_test.cpp ../sqlite/fixture.cpp)
