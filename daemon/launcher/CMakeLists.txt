pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

trinity_library(launcher
  SOURCES arm_program.cc child.cc command_debugger.cc dma_buf_sync.cc filter.cc inherited.cc
          launcher.cc listener.cc nodes.cc private_dev.cc qemu.cc restarts.cc server.cc
          stand_in_nodes.cc supervise.cc symbols.cc trapped_ioctl.cc trapped_nodes.cc unwinder.cc
          witness.cc
  USES trinity_daemon PkgConfig::LIBDW)
