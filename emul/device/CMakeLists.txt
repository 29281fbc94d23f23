add_subdirectory(faults)

trinity_library(device
  SOURCES buffers.cc chip.cc chip_sequencer.cc device_instruments.cc fair_share.cc hang_watch.cc
          host_sequencer.cc models.cc profile_map.cc queue.cc request.cc scheduler.cc
          segment_table.cc sequencer.cc stats.cc triv2_device.cc
  USES trinity_counters trinity_faults trinity_settings trinity_timing_log trinity_trace)

add_subdirectory(checks)
