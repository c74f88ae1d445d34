set(EDDY_SANITIZE "" CACHE STRING "What to give -fsanitize, such as thread")
if(EDDY_SANITIZE)
  # With more optimisation, the build would take longer than it saves the tests.
  add_compile_options(-Og -g1 -fno-omit-frame-pointer -fsanitize=${EDDY_SANITIZE}
                      -D_GLIBCXX_ASSERTIONS -Wno-tsan)
  add_link_options(-fsanitize=${EDDY_SANITIZE})
endif()
