trinity_library(launcher
  SOURCES arm_program.cc child.cc dma_buf_sync.cc filter.cc inherited.cc launcher.cc listener.cc
          nodes.cc private_dev.cc qemu.cc restarts.cc server.cc stand_in_nodes.cc supervise.cc
          trapped_ioctl.cc trapped_nodes.cc witness.cc
  USES trinity_daemon)
