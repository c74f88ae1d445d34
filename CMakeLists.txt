cmake_minimum_required(VERSION 3.25)
project(eddy VERSION 0.1.0 DESCRIPTION "An HTTP processing proxy" LANGUAGES CXX)

option(EDDY_TESTS "Build the unit tests and microbenchmarks" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# g++ 12 reports overlapping copies inside std::string that cannot happen.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-restrict)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

eddy_layer(core USES tl::expected fmt::fmt PRIVATE spdlog::spdlog yaml-cpp ZLIB::ZLIB)
eddy_layer(bloblang USES eddy_core PRIVATE PkgConfig::re2 OpenSSL::Crypto)

if(EDDY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
