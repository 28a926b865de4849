millrace_test(core INTERNAL SOURCES ledger_test.cpp memory_queue_test.cpp tempo_test.cpp text_test.cpp url_test.cpp)
