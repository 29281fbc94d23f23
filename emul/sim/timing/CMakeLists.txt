trinity_library(timing
  SOURCES cost.cc layer_names.cc timing.cc
  USES trinity_model trinity_profile)
