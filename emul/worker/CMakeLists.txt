pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

add_subdirectory(replay)

trinity_library(backends
  SOURCES mrpsim_backend.cc null_backend.cc sim_backend.cc
  USES trinity_profile trinity_settings trinity_sim trinity_timing ${CMAKE_DL_LIBS})

trinity_library(confinement SOURCES confinement.cc USES trinity_settings PkgConfig::SECCOMP)

trinity_helper_program(triv2-worker corrupt.cc main.cc mapping_cache.cc run_memory.cc surveyor.cc)
target_link_libraries(triv2-worker PRIVATE trinity_backends trinity_confinement trinity_replay)

add_library(triv2-sim MODULE mrpsim_entry.cc)
target_link_libraries(triv2-sim PRIVATE trinity_backends)
target_link_options(triv2-sim PRIVATE -Wl,--exclude-libs,ALL)
install(TARGETS triv2-sim DESTINATION ${CMAKE_INSTALL_LIBDIR}/trinity-cuse)
