trinity_device_test(daemon SOURCES daemon_test.cc TRANSPORTS cuse)
add_dependencies(daemon_test scripted_simulator)
