find_package(CLI11 REQUIRED)

add_executable(trinity-cuse cuse_call.cc cuse_node.cc hand_over.cc main.cc side_threads.cc)
target_compile_definitions(trinity-cuse PRIVATE FUSE_USE_VERSION=312)
target_link_libraries(trinity-cuse PRIVATE
  trinity_daemon CLI11::CLI11 PkgConfig::FUSE PkgConfig::SYSTEMD)
add_dependencies(trinity-cuse triv2-worker)
install(TARGETS trinity-cuse)
