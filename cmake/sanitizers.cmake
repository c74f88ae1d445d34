set(EDDY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as thread")
if(EDDY_SANITIZE)
  # With more optimisation, the build would take longer than it saves the tests.
  add_compile_options(-Og -g1 -fno-omit-frame-pointer -fsanitize=${EDDY_SANITIZE}
                      -D_GLIBCXX_ASSERTIONS -Wno-tsan)
  add_link_options(-fsanitize=${EDDY_SANITIZE})
  # As a shared library beside ASan's, g++'s UBSan ignores `log_path`, and its reports go unseen.
  add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
