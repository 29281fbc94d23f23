# trinity-cuse links this one too.
trinity_library(foreign_thread SOURCES foreign_thread.cc proc_file.cc proc_memory.cc USES trinity_base)
target_include_directories(trinity_foreign_thread PUBLIC ${PROJECT_SOURCE_DIR}/ioctl/include)

trinity_library(daemon SOURCES stand_ins.cc startup.cc USES trinity_emul trinity_foreign_thread)

add_subdirectory(in_process)
add_subdirectory(launcher)
add_subdirectory(preload)
add_subdirectory(witness)

pkg_check_modules(FUSE IMPORTED_TARGET GLOBAL fuse3>=3.14)
if(FUSE_FOUND)
  add_subdirectory(cuse)
  add_subdirectory(service)
else()
  message(WARNING "The service needs libfuse 3.14 or later, so it is left out. "
                  "`triv2 run` and all else work without it.")
endif()
