# A coroutine would resume through a jump table, which the processor predicts badly.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-plt -fno-jump-tables")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # A unity build soon reaches g++'s limit on inlining, past which even moving a string is a call.
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " --param=inline-unit-growth=200")
  # g++ 12 reports overlapping copies inside std::string that cannot happen, and in a unity build
  # it takes each source file for a header.
  add_compile_options(-Wno-restrict -Wno-subobject-linkage)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # libstdc++ 12 uses a function that it has deprecated itself.
  add_compile_options(-Wno-deprecated-declarations)
endif()

set(EDDY_PROFILE "" CACHE FILEPATH "A Clang profile to optimise by, across the whole program")
if(EDDY_PROFILE)
  add_compile_options(-fprofile-use=${EDDY_PROFILE} -flto=thin)
  add_link_options(-flto=thin -fuse-ld=lld)
endif()
