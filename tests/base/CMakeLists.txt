trinity_test(base SOURCES settings_test.cc)
