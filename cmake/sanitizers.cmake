set(EDDY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as thread")
if(EDDY_SANITIZE)
  # With more optimisation, the build would take longer than it saves the tests.
  add_compile_options(-Og -g1 -fno-omit-frame-pointer -fsanitize=${EDDY_SANITIZE}
                      -D_GLIBCXX_ASSERTIONS -Wno-tsan)
  # This check opens a pipe, so it blames every object once descriptors have run out.
  add_compile_options(-fno-sanitize=vptr)
  # A movable program has millions of relocations to make, each time that a test starts it.
  add_link_options(-fsanitize=${EDDY_SANITIZE} -no-pie)
  # As a shared library beside ASan's, g++'s UBSan ignores `log_path`, and its reports go unseen.
  add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
