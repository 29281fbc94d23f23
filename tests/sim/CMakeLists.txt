find_package(ZLIB REQUIRED)
trinity_library(case_file SOURCES case_file.cc USES trinity_base ZLIB::ZLIB)

trinity_test(sim MANUAL
  SOURCES compiler_test.cc kernels_test.cc loaded_model.cc operators_test.cc public_models_test.cc
    random_operations.cc random_wide_operations.cc simulator_test.cc stored_cases.cc
    passes_test.cc tflite_builder.cc
  USES trinity_case_file trinity_compiler trinity_sample_models trinity_sim)
add_dependencies(sim_test triv2)
# Under ThreadSanitizer all the cases would take many minutes. These two share out every kind of work.
if(TRINITY_SANITIZE STREQUAL thread)
  set(cases "Vector kernels equal the reference\\, whatever*,More threads than cores*")
endif()
add_test(NAME sim COMMAND sim_test ${cases})
set_tests_properties(sim PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
