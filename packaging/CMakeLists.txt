install(FILES triv2.1 trinity-compile.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES trinity-cuse.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC OPTIONAL)
install(FILES copyright THIRD-PARTY-NOTICES TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/python ${PROJECT_SOURCE_DIR}/examples/shapes
  DESTINATION ${CMAKE_INSTALL_DATADIR}/trinity-cuse/examples USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The trinity-cuse developers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
# Staging through DESTDIR lets the unit learn its real prefix, and the settings go to /etc.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Applications written for the TRIV2 run on this machine, compute real results
and read per-operation profiles. A service provides /dev/triv2-0 through CUSE,
and \"triv2 run\" provides a private device with no root and no CUSE.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "init-system-helpers, systemd | systemd-standalone-sysusers | systemd-sysusers")
# Only the service or Python needs these; a container that uses `triv2 run` does not.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "kmod, python3-numpy, python3-tqdm, systemd, udev")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS debian/*)
# A package that links libnpu-engine learns from this what it must depend on.
file(CONFIGURE OUTPUT shlibs CONTENT "libnpu-engine 1 trinity-cuse (>= ${PROJECT_VERSION})\n")
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
