add_library(scripted_simulator MODULE scripted_simulator.cc)
target_link_libraries(scripted_simulator PRIVATE trinity_profile)

trinity_device_test(ioctl
  SOURCES backend_test.cc faults_test.cc layout_test.cc memory_test.cc node_test.cc records_test.cc run_test.cc
          scheduling_test.cc simulator_test.cc users_test.cc
  USES trinity_faults trinity_profile trinity_sample_models trinity_timing
  TRANSPORTS launcher cuse in-process present trapped present+docker private+linux-5.15
             trapped+docker+linux-5.15)
add_dependencies(ioctl_test scripted_simulator triv2-sim)
