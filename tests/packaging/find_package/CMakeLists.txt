# A user's project, built against an installed Millrace. It sets no C++ standard and no build type.
cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

find_package(millrace ${WANTED_VERSION} REQUIRED)

add_executable(hello hello.cpp)
target_compile_options(hello PRIVATE -Wall -Wextra -Werror)
target_link_libraries(hello PRIVATE millrace::millrace)
