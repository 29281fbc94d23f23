trinity_library(timing_log SOURCES histogram.cc timing_log.cc USES trinity_profile)
