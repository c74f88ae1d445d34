# What `cmake --install` installs, and what the Debian package of `cpack` adds to that.
include(GNUInstallDirs)

install(TARGETS eddy)
install(FILES deploy/packaging/completion.bash RENAME eddy
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES ${PROJECT_BINARY_DIR}/generated/console/licenses.txt RENAME console-licenses.txt
        TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# The manual links to the examples as ../configs.
set(staged ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${staged})
file(CREATE_LINK examples ${staged}/configs SYMBOLIC)
install(FILES ${staged}/configs TYPE DOC)

# Made while installing, so that building the target `eddy` alone is enough.
install(CODE "
  execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/deploy/packaging/man-page\" \"$<TARGET_FILE:eddy>\"
                  COMMAND gzip -9n OUTPUT_FILE \"${staged}/eddy.1.gz\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${staged}/eddy.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
# Remove the staged file. After `sudo cmake --install`, other users could not overwrite it.
install(CODE "file(REMOVE \"${staged}/eddy.1.gz\")")

# The service needs the user that the package creates, and its paths ignore the prefix.
install(FILES deploy/packaging/eddy.service DESTINATION /lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/packaging/eddy.yaml DESTINATION /etc/eddy COMPONENT service EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} eddy ALL /
                                 ${PROJECT_BINARY_DIR} eddy service /)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The eddy authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "HTTP processing proxy")
set(CPACK_PACKAGE_DESCRIPTION "\
eddy passes requests through processors to a service, and archives copies to
Kafka. It reads the pipeline YAML of Benthos and Bento, and reports success
only when every output has the message.")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/deploy/packaging/permissions.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Beside its libraries, eddy reads the trusted issuers, /etc/mime.types and the time zones.
# It loads libpq on first use, which dpkg-shlibdeps cannot see.
# Debian's updates gave libnghttp2 the limits on resets and continuations that eddy sets.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "adduser, ca-certificates, media-types, tzdata, libpq5 (>= 14), libnghttp2-14 (>= 1.52.0-1+deb12u3)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/packaging/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
