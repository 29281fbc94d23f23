find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

trinity_library(stb_write SOURCES stb_write.c USES trinity_stb)
target_compile_options(trinity_stb_write PRIVATE -w -fno-sanitize=all)

trinity_test(cli
  SOURCES command_line_test.cc infer_test.cc input_file_test.cc labels_file_test.cc
          release_test.cc zoo_test.cc
  USES trinity_inference nlohmann_json::nlohmann_json trinity_stb_write ZLIB::ZLIB)
add_dependencies(cli_test triv2)
