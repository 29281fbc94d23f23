trinity_library(launcher
  SOURCES child.cc filter.cc launcher.cc listener.cc node_paths.cc private_dev.cc server.cc
          supervise.cc trapped_ioctl.cc
  USES trinity_daemon trinity_ioctl_client)
