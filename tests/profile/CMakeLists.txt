find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(traced_app traced_app.c)
target_link_libraries(traced_app PRIVATE npu-engine Threads::Threads)

trinity_test(profile
  SOURCES counters_test.cc launcher_test.cc rec_file_test.cc report_test.cc
  USES trinity_counters nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_dependencies(profile_test traced_app triv2)

trinity_device_test(profile_devices
  SOURCES devices_test.cc
  USES trinity_counters trinity_test_npu nlohmann_json::nlohmann_json)

# These objects come before trinity_profile's own reader, which the linker then leaves out.
trinity_rec_reader(other_rec_reader ${CMAKE_CURRENT_SOURCE_DIR}/vendor)
trinity_test(vendor_rec SOURCES vendor_rec_test.cc USES other_rec_reader trinity_profile)
