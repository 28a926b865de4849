file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  millrace_own_target(example_${name})
  target_link_libraries(example_${name} PRIVATE millrace::millrace)
  target_compile_options(example_${name} PRIVATE -O0) # They cost more to compile than to run.
endforeach()
