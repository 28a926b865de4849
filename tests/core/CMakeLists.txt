millrace_test(core INTERNAL SOURCES text_test.cpp url_test.cpp)
