find_package(nlohmann_json REQUIRED)

trinity_test(cli
  SOURCES command_line_test.cc infer_test.cc release_test.cc zoo_test.cc
  USES trinity_toolkit nlohmann_json::nlohmann_json)
add_dependencies(cli_test triv2)
