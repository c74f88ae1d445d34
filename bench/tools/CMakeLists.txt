# This also builds on its own, so measuring a prebuilt binary needs few of eddy's libraries.
cmake_minimum_required(VERSION 3.25)
project(bench_tools LANGUAGES CXX)

foreach(tool relay caller)
  add_executable(bench_${tool} ${tool}.cpp)
  target_compile_features(bench_${tool} PRIVATE cxx_std_20)
  set_target_properties(bench_${tool} PROPERTIES OUTPUT_NAME ${tool} UNITY_BUILD OFF)
endforeach()

find_package(OpenSSL REQUIRED)
target_link_libraries(bench_caller PRIVATE OpenSSL::SSL)
