trinity_test(scripts SOURCES scripts_test.cc)
