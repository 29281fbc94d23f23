set(worker_dir ${CMAKE_INSTALL_LIBEXECDIR}/trinity-cuse)
file(RELATIVE_PATH worker_from_bin
     ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/trinity-cuse)

add_subdirectory(replay)

# The device's side, which links no simulator.
trinity_library(runner SOURCES runner.cc worker.cc USES trinity_profile_store)
target_compile_definitions(trinity_runner PRIVATE
  TRINITY_WORKER_FROM_BIN="${worker_from_bin}/triv2-worker")

trinity_library(backends
  SOURCES mrpsim_backend.cc null_backend.cc sim_backend.cc
  USES trinity_profile trinity_sim trinity_timing ${CMAKE_DL_LIBS})

add_executable(triv2-worker corrupt.cc mapping_cache.cc worker_main.cc)
target_link_libraries(triv2-worker PRIVATE trinity_backends trinity_replay)
cmake_path(ABSOLUTE_PATH worker_from_bin BASE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} NORMALIZE
           OUTPUT_VARIABLE worker_build_dir)
set_target_properties(triv2-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${worker_build_dir})
install(TARGETS triv2-worker DESTINATION ${worker_dir})

add_library(triv2-sim MODULE mrpsim_entry.cc)
target_link_libraries(triv2-sim PRIVATE trinity_backends)
target_link_options(triv2-sim PRIVATE -Wl,--exclude-libs,ALL)
install(TARGETS triv2-sim DESTINATION ${CMAKE_INSTALL_LIBDIR}/trinity-cuse)
