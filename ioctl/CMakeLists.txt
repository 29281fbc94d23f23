trinity_library(ioctl_client SOURCES device_node.cc USES trinity_base)
target_include_directories(trinity_ioctl_client PUBLIC include)

install(DIRECTORY include/misc TYPE INCLUDE)
