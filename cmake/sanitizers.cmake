set(EDDY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as thread")
if(EDDY_SANITIZE)
  # With more optimisation, the build would take longer than it saves the tests.
  add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=${EDDY_SANITIZE}
                      -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/sanitizer-ignored.txt
                      -D_GLIBCXX_ASSERTIONS)
  # The vptr check opens a pipe, so it reports every object once descriptors run out.
  add_compile_options(-fno-sanitize=vptr)
  # -no-pie: a position-independent binary makes millions of relocations at every start.
  add_link_options(-fsanitize=${EDDY_SANITIZE} -no-pie)
endif()
if(EDDY_SANITIZE MATCHES address)
  add_compile_definitions(EDDY_ASAN)
endif()
