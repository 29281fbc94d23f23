trinity_test(timing SOURCES timing_test.cc USES trinity_timing)
