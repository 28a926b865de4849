include(${PROJECT_SOURCE_DIR}/src/net/CMakeLists.txt)
