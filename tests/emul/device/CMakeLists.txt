trinity_test(device SOURCES chip_test.cc queue_test.cc request_test.cc USES trinity_device)
