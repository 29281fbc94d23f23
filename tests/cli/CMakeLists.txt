find_package(nlohmann_json REQUIRED)

trinity_library(stb_write SOURCES stb_write.c USES trinity_stb)
target_compile_options(trinity_stb_write PRIVATE -w -fno-sanitize=all)

trinity_test(cli
  SOURCES command_line_test.cc infer_test.cc input_file_test.cc zoo_test.cc
  USES trinity_inference nlohmann_json::nlohmann_json trinity_stb_write)
add_dependencies(cli_test triv2)
