add_subdirectory(cuse)
add_subdirectory(launcher)
