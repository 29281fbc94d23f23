find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(traced_app traced_app.c)
target_link_libraries(traced_app PRIVATE npu-engine Threads::Threads)

add_executable(example_camera ${PROJECT_SOURCE_DIR}/examples/camera/camera.c)
target_link_libraries(example_camera PRIVATE npu-engine Threads::Threads)

trinity_test(profile
  SOURCES chip_time_test.cc counters_test.cc launcher_test.cc rec_file_test.cc report_test.cc
          timing_log_test.cc
  USES trinity_counters trinity_model trinity_report trinity_timing_log nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_dependencies(profile_test example_camera traced_app triv2)

trinity_device_test(profile_devices
  SOURCES chip_clock_test.cc devices_test.cc
  USES trinity_counters trinity_test_npu nlohmann_json::nlohmann_json)

# These objects come before trinity_profile's own reader, which the linker then leaves out.
trinity_rec_reader(other_rec_reader ${CMAKE_CURRENT_SOURCE_DIR}/vendor)
trinity_test(vendor_rec SOURCES vendor_rec_test.cc USES other_rec_reader trinity_profile)
