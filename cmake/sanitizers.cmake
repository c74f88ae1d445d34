set(EDDY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as thread")
if(EDDY_SANITIZE)
  # With more optimisation, the build would take longer than it saves the tests.
  add_compile_options(-Og -g1 -fno-omit-frame-pointer -fsanitize=${EDDY_SANITIZE}
                      -D_GLIBCXX_ASSERTIONS -Wno-tsan)
  # The vptr check opens a pipe, so it reports every object once descriptors run out.
  add_compile_options(-fno-sanitize=vptr)
  # -no-pie: a position-independent binary makes millions of relocations at every start.
  add_link_options(-fsanitize=${EDDY_SANITIZE} -no-pie)
  # As a shared library beside ASan's, g++'s UBSan ignores `log_path`, and its reports go unseen.
  add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
