find_package(nlohmann_json REQUIRED)

trinity_test(cli
  SOURCES command_line_test.cc infer_test.cc input_file_test.cc zoo_test.cc
  USES trinity_inference nlohmann_json::nlohmann_json PkgConfig::STB)
add_dependencies(cli_test triv2)
