# A user's project, which builds Millrace as a part of itself. It sets no C++ standard and no build type.
cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(millrace GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(millrace)

add_executable(hello hello.cpp)
target_compile_options(hello PRIVATE -Wall -Wextra -Werror)
target_link_libraries(hello PRIVATE millrace::millrace)
