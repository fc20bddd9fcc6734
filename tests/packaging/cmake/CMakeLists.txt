cmake_minimum_required(VERSION 3.16)
project(mine CXX)

find_package(Orrery 0.1 REQUIRED)
add_executable(train train.cpp)
target_link_libraries(train Orrery::ml)
