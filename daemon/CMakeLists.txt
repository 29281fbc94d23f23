trinity_library(daemon
  SOURCES calling_thread.cc proc_file.cc proc_memory.cc stand_ins.cc startup.cc
  USES trinity_emul trinity_ioctl_client)

add_subdirectory(in_process)
add_subdirectory(launcher)

pkg_check_modules(FUSE IMPORTED_TARGET GLOBAL fuse3>=3.14)
if(FUSE_FOUND)
  add_subdirectory(cuse)
else()
  message(WARNING "The service needs libfuse 3.14 or later, so it is left out. "
                  "`triv2 run` and all else work without it.")
endif()
