# eddy_embed_console(TARGET)
#
# Bundles the web console, and compiles its compressed files into TARGET.
function(eddy_embed_console target)
  find_program(NODE node REQUIRED)
  set(console ${PROJECT_SOURCE_DIR}/console)
  set(generated ${PROJECT_BINARY_DIR}/generated/console)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${console}/src/*)
  add_custom_command(
    OUTPUT ${generated}/console_files.cpp ${generated}/licenses.txt
    COMMAND ${console}/install
    COMMAND ${NODE} ${console}/build.js ${generated}
    DEPENDS ${sources} ${console}/build.js ${console}/package-lock.json ${console}/tsconfig.json
    COMMENT "Bundling the console"
    VERBATIM)
  # A library of its own, so that the rest of TARGET compiles without waiting for the bundle.
  add_library(eddy_console OBJECT ${generated}/console_files.cpp)
  # Linting reads every source that has a compile command, and does not build this one first.
  set_target_properties(eddy_console PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(eddy_console PRIVATE ${PROJECT_SOURCE_DIR})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:eddy_console>)
endfunction()
