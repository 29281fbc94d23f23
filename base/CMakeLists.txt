find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_path(INIPARSER_INCLUDE_DIR iniparser.h PATH_SUFFIXES iniparser REQUIRED)
find_library(INIPARSER_LIBRARY iniparser REQUIRED)

trinity_library(base
  SOURCES channel.cc close_watcher.cc dma_buf.cc event_loop.cc file.cc file_format.cc folder_share.cc
          mapping.cc private_folder.cc program.cc result.cc side_threads.cc spawn.cc text.cc
  USES fmt::fmt tl::expected Threads::Threads)
target_compile_definitions(trinity_base PUBLIC TRINITY_RELEASE="${PROJECT_VERSION}")

# These two stand apart, so that only the programs that use them link their libraries.
trinity_library(log SOURCES log.cc USES trinity_base)
target_link_libraries(trinity_log PRIVATE spdlog::spdlog_header_only)

trinity_library(ini SOURCES ini_file.cc USES trinity_base)
target_include_directories(trinity_ini SYSTEM PRIVATE ${INIPARSER_INCLUDE_DIR})
target_link_libraries(trinity_ini PRIVATE ${INIPARSER_LIBRARY})

# This one stands apart so that a new commit relinks only the programs that show it.
set(commit_header ${CMAKE_CURRENT_BINARY_DIR}/trinity_commit.h)
add_custom_target(trinity_commit BYPRODUCTS ${commit_header} VERBATIM COMMENT "Noting the commit"
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_header}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/WriteCommit.cmake)
trinity_library(release SOURCES release.cc USES trinity_base)
target_include_directories(trinity_release PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(trinity_release trinity_commit)
