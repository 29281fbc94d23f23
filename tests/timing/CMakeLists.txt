trinity_test(timing
  SOURCES advice_test.cc memory_plan_test.cc timing_test.cc ../sim/tflite_builder.cc
  USES trinity_compiler trinity_timing)
