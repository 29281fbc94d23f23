trinity_library(ioctl_client SOURCES device_node.cc system_ioctl.cc USES trinity_base)
target_include_directories(trinity_ioctl_client PUBLIC include)

trinity_library(ioctl SOURCES describe.cc dispatch.cc dispatched_call.cc USES trinity_log)
target_include_directories(trinity_ioctl PUBLIC include)

install(DIRECTORY include/misc TYPE INCLUDE)
