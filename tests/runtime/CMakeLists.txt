millrace_test(runtime
  SOURCES batches_test.cpp
          faults_test.cpp
          handlers_test.cpp
          limits_test.cpp
          observing_test.cpp
          order_test.cpp
          policy_test.cpp
          publishing_test.cpp
          schedules_test.cpp
          simulation_test.cpp
          worker_test.cpp
  LIBRARIES conformance_fixture)
set_tests_properties(runtime PROPERTIES ENVIRONMENT BROKER_URL=memory:)

millrace_test(runtime_parts INTERNAL SOURCES cron_test.cpp window_test.cpp)

millrace_refusal(HANDLER_RESULT "returns void or millrace::Outcome")
millrace_refusal(JOB_RESULT "must not return bool")
millrace_refusal(GENERIC_HANDLER "name the type")
