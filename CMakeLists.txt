cmake_minimum_required(VERSION 3.25)
project(eddy VERSION 0.1.0 DESCRIPTION "An HTTP processing proxy" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A unity build soon reaches g++'s limit on inlining, past which even moving a string is a call.
# A coroutine would resume through a jump table, which the processor predicts badly.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-plt -fno-jump-tables --param=inline-unit-growth=200")
# g++ 12 reports overlapping copies inside std::string that cannot happen, and in a unity build
# it takes each source file for a header.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-restrict
                    -Wno-subobject-linkage)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

eddy_layer(core USES tl::expected fmt::fmt PRIVATE Boost::url OpenSSL::Crypto PkgConfig::re2 yaml-cpp ZLIB::ZLIB)
eddy_layer(bloblang USES eddy_core PRIVATE Boost::headers PkgConfig::re2 OpenSSL::Crypto xxhash)
eddy_layer(net USES eddy_core PRIVATE Boost::url OpenSSL::SSL Threads::Threads)
eddy_layer(actors USES eddy_net ${CAF_CORE})
eddy_layer(plugins USES eddy_bloblang eddy_net
           PRIVATE OpenSSL::Crypto PkgConfig::rdkafka PkgConfig::re2)
eddy_layer(app USES eddy_actors eddy_plugins)
target_compile_definitions(eddy_app PUBLIC EDDY_VERSION="${PROJECT_VERSION}")

add_executable(eddy app/main.cpp)
target_link_libraries(eddy PRIVATE eddy_app CLI11::CLI11 mimalloc)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
