file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
trinity_library(settings SOURCES settings.cc USES trinity_ini trinity_ioctl_client trinity_log)
target_compile_definitions(trinity_settings PRIVATE TRINITY_DATA_FROM_BIN="${data_from_bin}")

add_subdirectory(device)
add_subdirectory(runner)
add_subdirectory(worker)

trinity_library(emul SOURCES emulator.cc USES trinity_device trinity_runner trinity_timing)
