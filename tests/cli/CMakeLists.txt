find_package(nlohmann_json REQUIRED)

trinity_test(cli
  SOURCES command_line_test.cc infer_test.cc one_plugins_test.cc package_runner.cc
    release_test.cc split_test.cc zoo_test.cc
  USES trinity_loaded_model trinity_tflite_builder trinity_tflite_schema trinity_toolkit
    nlohmann_json::nlohmann_json)
add_dependencies(cli_test triv2 tvn-gen)
