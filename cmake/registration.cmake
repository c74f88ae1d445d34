# eddy_register(TARGET HEADER h FUNCTION f ARGUMENT type NAMESPACE ns FOLDERS folder...)
#
# Defines `void ns::f(type&)`, which calls `add_NAME` of every NAME.cpp in the folders. Objects that
# register themselves would be dropped from a static library by the linker. With BY_FOLDER, each
# `add_NAME` is in a namespace named after its folder.
function(eddy_register target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "BY_FOLDER" "HEADER;FUNCTION;ARGUMENT;NAMESPACE" "FOLDERS")
  foreach(folder IN LISTS arg_FOLDERS)
    set(space ${arg_NAMESPACE})
    if(arg_BY_FOLDER)
      cmake_path(GET folder FILENAME leaf)
      string(APPEND space ::${leaf})
    endif()
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    foreach(source IN LISTS sources)
      cmake_path(GET source STEM name)
      string(APPEND declarations "namespace ${space} { void add_${name}(${arg_ARGUMENT}&); }\n")
      string(APPEND calls "  ${space}::add_${name}(to);\n")
    endforeach()
  endforeach()
  set(generated ${PROJECT_BINARY_DIR}/generated/${arg_FUNCTION}.cpp)
  file(CONFIGURE OUTPUT ${generated} CONTENT "#include \"${arg_HEADER}\"
${declarations}void ${arg_NAMESPACE}::${arg_FUNCTION}(${arg_ARGUMENT}& to) {\n${calls}}\n")
  target_sources(${target} PRIVATE ${generated})
endfunction()
