# eddy_compile_by_folder(TARGET [subfolder...])
#
# With CMAKE_UNITY_BUILD, compiles each folder of a target as one file. That takes a third of the
# time, most of which goes into the same library templates again and again. The named subfolders
# join the target's top folder in one file, so that the compiler can inline across them.
#
# A component stays on its own, so that editing one rebuilds in seconds, unless
# EDDY_GROUP_COMPONENTS is set.
function(eddy_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  if(NOT EDDY_GROUP_COMPONENTS)
    list(FILTER sources EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/plugins/(inputs|processors|outputs)/")
  endif()
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME leaf)
    if(leaf IN_LIST ARGN)
      cmake_path(GET folder PARENT_PATH folder)
    endif()
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# eddy_layer(FOLDER USES target... PRIVATE target... ONE_UNIT subfolder...)
#
# Builds FOLDER as the library eddy_FOLDER. ONE_UNIT goes to eddy_compile_by_folder.
#
# A layer's include path holds a link to its own folder and nothing else, so including a header of
# a layer that it does not use fails to compile.
function(eddy_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE;ONE_UNIT")
  set(include_root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_root}/${folder} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(eddy_${folder} STATIC ${sources})
  eddy_compile_by_folder(eddy_${folder} ${arg_ONE_UNIT})
  target_include_directories(eddy_${folder} PUBLIC ${include_root})
  target_link_libraries(eddy_${folder} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
