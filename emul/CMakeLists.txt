add_subdirectory(backend)
add_subdirectory(faults)

trinity_library(emul
  SOURCES buffers.cc device_instruments.cc emulator.cc fair_share.cc models.cc scheduler.cc
          segment_table.cc stats.cc triv2_device.cc
  USES trinity_counters trinity_faults trinity_replay_folders trinity_runner trinity_timing
       trinity_trace)
