find_package(CLI11 REQUIRED)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

trinity_library(service SOURCES linked_node.cc USES trinity_daemon)

trinity_helper_program(triv2-devices main.cc)
target_link_libraries(triv2-devices PRIVATE
  trinity_release trinity_service CLI11::CLI11 PkgConfig::SYSTEMD)
file(RELATIVE_PATH bin_from_helpers
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/trinity-cuse ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(triv2-devices PRIVATE TRINITY_BIN_FROM_HELPERS="${bin_from_helpers}")
add_dependencies(triv2-devices triv2-worker)
