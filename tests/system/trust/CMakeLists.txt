trinity_device_test(trust
  SOURCES callers_test.cc limits_test.cc soak_test.cc
  USES trinity_sample_models)
add_dependencies(trust_test scripted_simulator)
set_tests_properties(trust.cuse PROPERTIES LABELS slow)

trinity_test(boundaries SOURCES boundaries_test.cc USES trinity_confinement)
add_dependencies(boundaries_test npu-engine trinity-cuse)
