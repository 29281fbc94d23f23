trinity_library(in_process SOURCES in_process.cc USES trinity_daemon)
