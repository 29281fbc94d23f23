add_subdirectory(faults)

trinity_library(device
  SOURCES buffers.cc device_instruments.cc fair_share.cc models.cc profile_map.cc queue.cc request.cc
          scheduler.cc segment_table.cc stats.cc triv2_device.cc
  USES trinity_counters trinity_faults trinity_settings trinity_trace)

add_subdirectory(checks)
