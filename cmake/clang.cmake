# Debian 12's unnumbered Clang is too old, and other systems have no numbered one.
find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ REQUIRED)
