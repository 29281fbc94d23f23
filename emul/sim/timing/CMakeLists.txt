trinity_library(timing
  SOURCES cost.cc dataflow.cc layer_names.cc memory_plan.cc placement.cc schedule.cc timing.cc
    advice/advice.cc advice/arg_max.cc advice/beyond_chip.cc advice/channel_groups.cc
    advice/channels.cc advice/first_layer.cc
  USES trinity_model trinity_profile)
