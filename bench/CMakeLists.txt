find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(microbench ${sources})
eddy_compile_by_folder(microbench)
target_link_libraries(microbench PRIVATE eddy_actors eddy_bloblang benchmark::benchmark_main allocator)

add_subdirectory(tools)
