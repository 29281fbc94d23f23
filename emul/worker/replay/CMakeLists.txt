# XXH3's results are fixed from 0.8 on, and recordings depend on them.
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)

trinity_library(replay
  SOURCES digest.cc recorder.cc recording.cc replay_backend.cc run_file.cc run_key.cc
  USES trinity_model trinity_profile PkgConfig::XXHASH)
