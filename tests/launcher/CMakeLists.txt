add_executable(launcher_probe probe.c)
target_include_directories(launcher_probe PRIVATE ${PROJECT_SOURCE_DIR}/ioctl/include)
# A sanitizer's runtime cannot be linked statically.
target_compile_options(launcher_probe PRIVATE -fno-sanitize=all)
target_link_options(launcher_probe PRIVATE -static -fno-sanitize=all)

trinity_test(launcher SOURCES launcher_test.cc)
add_dependencies(launcher_test launcher_probe triv2)

# Yama's scope is the whole kernel's, so this needs a guest of its own; only QEMU's has Yama.
add_test(NAME launcher.yama COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport cuse
         $<TARGET_FILE:launcher_test> [yama])
set_tests_properties(launcher.yama PROPERTIES ENVIRONMENT TRIV2_GUEST=qemu SKIP_RETURN_CODE 77)
