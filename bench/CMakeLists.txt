find_package(benchmark REQUIRED)

add_executable(contestant contestant.cpp)
millrace_own_target(contestant)
target_link_libraries(contestant PRIVATE millrace::millrace)

foreach(name IN ITEMS admin codec deduplicate runtime)
  add_executable(${name}_bench ${name}_bench.cpp)
  millrace_own_target(${name}_bench)
  target_link_libraries(${name}_bench PRIVATE millrace::millrace benchmark::benchmark_main)
endforeach()
target_include_directories(admin_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_subdirectory(broker)
