trinity_library(events SOURCES event_log.cc USES trinity_ioctl_client)
