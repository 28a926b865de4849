millrace_test(exec INTERNAL SOURCES answer_test.cpp handler_test.cpp)
