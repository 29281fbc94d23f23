trinity_device_test(daemon SOURCES daemon_test.cc TRANSPORTS cuse)
add_dependencies(daemon_test scripted_simulator)

trinity_test(rounds SOURCES rounds_test.cc USES trinity_cuse trinity_service)
add_dependencies(rounds_test triv2-worker)
