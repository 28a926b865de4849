find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

millrace_test(json
  SOURCES mapping_test.cpp nlohmann_test.cpp number_test.cpp round_trip_test.cpp text_test.cpp value_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json rapidcheck)

function(json_refusal mistake message)
  string(TOLOWER json_refuses_${mistake} name)
  add_test(NAME ${name}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake} -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_BINARY_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "static assertion failed.*${message}")
endfunction()

json_refusal(UNMAPPED_FIELD "has no JSON mapping")
json_refusal(VALIDATE_RESULT "must return bool")
json_refusal(VALIDATE_NON_CONST "must take a const")
