trinity_library(counters
  SOURCES client.cc counter_set.cc device_counters.cc directory.cc sampler.cc
  USES trinity_profile)
