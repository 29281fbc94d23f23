trinity_test(settings SOURCES settings_test.cc)

add_subdirectory(checks)
add_subdirectory(device)
add_subdirectory(replay)
add_subdirectory(sim)
add_subdirectory(timing)
