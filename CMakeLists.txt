cmake_minimum_required(VERSION 3.25)
project(eddy VERSION 0.1.0 DESCRIPTION "An HTTP processing proxy" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(EDDY_GROUP_COMPONENTS "Compile components by folder too, in a unity build" OFF)
# A unity build soon reaches g++'s limit on inlining, past which even moving a string is a call.
# A coroutine would resume through a jump table, which the processor predicts badly.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-plt -fno-jump-tables --param=inline-unit-growth=200")
# g++ 12 reports overlapping copies inside std::string that cannot happen, and in a unity build
# it takes each source file for a header.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-restrict
                    -Wno-subobject-linkage)

include(cmake/console.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
include(cmake/registration.cmake)
include(cmake/sanitizers.cmake)

foreach(layer core formats bloblang net store actors plugins app)
  add_subdirectory(${layer})
endforeach()

add_executable(eddy app/main.cpp)
target_link_libraries(eddy PRIVATE eddy_app mimalloc)
include(cmake/packaging.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
  if(NOT EDDY_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()
