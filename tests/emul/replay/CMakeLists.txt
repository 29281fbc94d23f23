trinity_test(recording SOURCES recording_test.cc USES trinity_replay trinity_sample_models)
add_dependencies(recording_test triv2)

trinity_device_test(replay SOURCES replay_test.cc USES trinity_replay trinity_sample_models)
add_dependencies(replay_test triv2-sim)
