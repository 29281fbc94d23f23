trinity_library(loaded_model SOURCES loaded_model.cc USES trinity_sim trinity_test_support)
trinity_library(random_operations SOURCES random_operations.cc random_real_operations.cc
  random_wide_operations.cc USES trinity_model)

trinity_test(sim MANUAL SOURCES kernels_test.cc simulator_test.cc
  USES trinity_loaded_model trinity_random_operations trinity_sample_models)
# Under ThreadSanitizer all the cases would take many minutes. These two share out every kind of work.
if(TRINITY_SANITIZE STREQUAL thread)
  set(cases "Vector kernels equal the reference\\, whatever*,More threads than cores*")
endif()
add_test(NAME sim COMMAND sim_test ${cases})
set_tests_properties(sim PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
