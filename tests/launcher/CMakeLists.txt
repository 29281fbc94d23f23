trinity_static_program(launcher_probe probe.c)

trinity_test(launcher SOURCES hosts_test.cc launcher_test.cc nodes_test.cc refusals_test.cc)
add_dependencies(launcher_test launcher_probe triv2)
if(TRINITY_SANITIZE)
  target_compile_definitions(launcher_test PRIVATE TRINITY_SANITIZED)
endif()

# Yama's scope is the whole kernel's, so this needs a guest of its own; only QEMU's has Yama.
add_test(NAME launcher.yama COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport cuse
         $<TARGET_FILE:launcher_test> [yama])
set_tests_properties(launcher.yama PROPERTIES ENVIRONMENT TRIV2_GUEST=qemu SKIP_RETURN_CODE 77)
