trinity_test(sim
  SOURCES loaded_model.cc public_models_test.cc
  USES trinity_compiler trinity_sample_models trinity_sim)
