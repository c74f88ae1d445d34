find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One program a layer, built from the folder of the same name.
file(GLOB_RECURSE layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM layers REPLACE "/.*" "")
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(${layer}_tests ${sources})
  eddy_compile_by_folder(${layer}_tests async base crypto encoding http message redaction runtime value)
  target_link_libraries(${layer}_tests PRIVATE eddy_${layer} GTest::gmock_main rapidcheck)
  # Optimising GoogleTest's macros would double the build's time and test nothing more.
  target_compile_options(${layer}_tests PRIVATE -O0)
  add_test(NAME ${layer} COMMAND ${layer}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_subdirectory(fuzz)

if(NOT EDDY_SANITIZE)
  add_library(allocation_counter MODULE allocation_counter.cpp)
endif()

add_library(c11_threads OBJECT c11_threads.cpp)
if(EDDY_SANITIZE STREQUAL thread)
  target_link_libraries(eddy PRIVATE c11_threads)
endif()
