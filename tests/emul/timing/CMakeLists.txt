trinity_test(timing
  SOURCES advice_test.cc memory_plan_test.cc timing_test.cc
  USES trinity_tflite_builder trinity_timing)
