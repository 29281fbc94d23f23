trinity_test(sim
  SOURCES kernels_test.cc loaded_model.cc operators_test.cc public_models_test.cc
    random_operations.cc
  USES trinity_compiler trinity_sample_models trinity_sim)
