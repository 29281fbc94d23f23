find_package(ZLIB REQUIRED)

trinity_test(profile SOURCES counters_test.cc rec_file_test.cc USES trinity_counters ZLIB::ZLIB)

# These objects come before trinity_profile's own reader, which the linker then leaves out.
trinity_rec_reader(other_rec_reader ${CMAKE_CURRENT_SOURCE_DIR}/vendor)
trinity_test(vendor_rec SOURCES vendor_rec_test.cc USES other_rec_reader trinity_profile)
