trinity_library(daemon SOURCES calling_thread.cc startup.cc USES trinity_emul)

add_subdirectory(cuse)
add_subdirectory(launcher)
