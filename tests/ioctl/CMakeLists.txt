add_library(scripted_simulator MODULE scripted_simulator.cc)
target_link_libraries(scripted_simulator PRIVATE trinity_profile)

trinity_device_test(ioctl
  SOURCES backend_test.cc clock_test.cc drivers_test.cc faults_test.cc layout_test.cc memory_test.cc
          node_test.cc records_test.cc run_test.cc scheduling_test.cc simulator_test.cc users_test.cc
  USES trinity_faults trinity_profile trinity_sample_models trinity_timing
  TRANSPORTS launcher cuse in-process present trapped present+docker private+linux-5.15
             trapped+docker+linux-5.15)
add_dependencies(ioctl_test scripted_simulator triv2-sim)

# The driver is the same behind every transport, so one is enough. A case that a posted driver is
# meant to fail is tagged [lenient], or [not-v1] or [not-v2].
foreach(driver v1 v2)
  add_test(NAME ioctl.launcher+${driver} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport
           launcher $<TARGET_FILE:ioctl_test> "~[lenient]~[not-${driver}]")
  set_tests_properties(ioctl.launcher+${driver} PROPERTIES
    ENVIRONMENT TRIV2_DRIVER=${driver} SKIP_RETURN_CODE 77 TIMEOUT 1200)
endforeach()
