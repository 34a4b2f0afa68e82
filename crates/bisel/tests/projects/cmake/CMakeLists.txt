cmake_minimum_required(VERSION 3.20)
project(pipeline C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Threads REQUIRED)

add_library(checks SHARED checks.cpp)
add_executable(pipeline main.cpp)
target_link_libraries(pipeline checks Threads::Threads)
