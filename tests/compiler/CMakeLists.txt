find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
trinity_library(case_file SOURCES case_file.cc USES trinity_base ZLIB::ZLIB)
trinity_library(tflite_builder SOURCES circle_cases.cc tflite_builder.cc USES trinity_compiler)
target_link_libraries(trinity_tflite_builder PRIVATE trinity_tflite_schema)

trinity_test(compiler
  SOURCES circle_corpus_test.cc circle_test.cc
    compiler_test.cc graph_test.cc operators_test.cc passes_test.cc public_models_test.cc
    stored_cases.cc
  USES trinity_case_file trinity_loaded_model trinity_sample_models trinity_tflite_builder
    nlohmann_json::nlohmann_json)
add_dependencies(compiler_test triv2)
