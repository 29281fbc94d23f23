trinity_device_test(trust
  SOURCES callers_test.cc limits_test.cc soak_test.cc
  USES trinity_sample_models)
add_dependencies(trust_test scripted_simulator)
