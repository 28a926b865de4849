cmake_minimum_required(VERSION 3.25)
project(own_driver LANGUAGES CXX)

find_package(millrace REQUIRED)
millrace_add_conformance_test(conformance driver.cpp)
