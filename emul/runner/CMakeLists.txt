pkg_check_modules(ACL REQUIRED IMPORTED_TARGET libacl)

trinity_library(runner
  SOURCES profile_folder.cc publisher.cc recording_folders.cc worker_process.cc worker_runner.cc
  USES trinity_profile trinity_settings PkgConfig::ACL)
target_compile_definitions(trinity_runner PRIVATE
  TRINITY_WORKER_FROM_BIN="${TRINITY_HELPERS_FROM_BIN}/triv2-worker")
