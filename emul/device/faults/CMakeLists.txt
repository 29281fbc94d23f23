trinity_library(faults SOURCES device_faults.cc rule_book.cc rule_text.cc USES trinity_ioctl)
