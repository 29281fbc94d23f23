find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_path(INIPARSER_INCLUDE_DIR iniparser.h PATH_SUFFIXES iniparser REQUIRED)
find_library(INIPARSER_LIBRARY iniparser REQUIRED)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)

trinity_library(base
  SOURCES channel.cc close_watcher.cc event_loop.cc file.cc ini_file.cc log.cc mapping.cc
          private_folder.cc program.cc result.cc settings.cc text.cc
  USES fmt::fmt tl::expected Threads::Threads)
target_include_directories(trinity_base SYSTEM PRIVATE ${INIPARSER_INCLUDE_DIR})
target_link_libraries(trinity_base PRIVATE spdlog::spdlog PkgConfig::SYSTEMD ${INIPARSER_LIBRARY})
file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
target_compile_definitions(trinity_base
  PUBLIC TRINITY_RELEASE="${PROJECT_VERSION}"
  PRIVATE TRINITY_DATA_FROM_BIN="${data_from_bin}")
