trinity_test(device SOURCES queue_test.cc request_test.cc USES trinity_device)
