add_subdirectory(backend)

trinity_library(emul
  SOURCES buffers.cc emulator.cc models.cc scheduler.cc segment_table.cc stats.cc triv2_device.cc
  USES trinity_runner)
