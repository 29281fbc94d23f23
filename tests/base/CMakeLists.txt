trinity_test(base SOURCES close_watcher_test.cc text_test.cc)
