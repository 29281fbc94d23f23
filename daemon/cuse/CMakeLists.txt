# Nothing here may link a device, a decoder or a settings parser; tests/system/trust checks that.
trinity_library(cuse
  SOURCES cuse_node.cc hand_over.cc named_descriptors.cc pending_call.cc relay.cc
  USES trinity_foreign_thread PkgConfig::FUSE)
target_compile_definitions(trinity_cuse PUBLIC FUSE_USE_VERSION=312)

add_executable(trinity-cuse main.cc)
target_link_libraries(trinity-cuse PRIVATE trinity_cuse)
target_compile_definitions(trinity-cuse PRIVATE
  TRINITY_DEVICES_FROM_BIN="${TRINITY_HELPERS_FROM_BIN}/triv2-devices")
add_dependencies(trinity-cuse triv2-devices)
install(TARGETS trinity-cuse)
