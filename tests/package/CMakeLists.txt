# An outside project, which check.sh builds against an installed Warpfold.
cmake_minimum_required(VERSION 3.16)
project(outside C)

find_package(warpfold 0.1 REQUIRED)
add_executable(outside outside.c)
target_link_libraries(outside PRIVATE warpfold::warpfold)
