find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

millrace_test(json
  SOURCES mapping_test.cpp nlohmann_test.cpp number_test.cpp round_trip_test.cpp text_test.cpp value_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json rapidcheck)

millrace_refusal(UNMAPPED_FIELD "has no JSON mapping")
millrace_refusal(VALIDATE_RESULT "must return bool")
millrace_refusal(VALIDATE_NON_CONST "must take a const")
