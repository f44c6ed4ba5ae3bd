cmake_minimum_required(VERSION 3.20)
project(sum CXX)

find_package(urhip REQUIRED)

add_executable(sum sum.cpp)
target_link_libraries(sum PRIVATE urhip::sycl)

enable_testing()
add_test(NAME one_work_group COMMAND sum 256)
add_test(NAME many_work_groups COMMAND sum 100000)
