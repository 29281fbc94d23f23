trinity_static_program(launcher_probe probe.c)
target_include_directories(launcher_probe PRIVATE ${PROJECT_SOURCE_DIR})

# scripts/test-arm builds it for the other ABIs.
trinity_static_program(abi_probe ../../system/arm/probe.c)
add_test(NAME abi_probe COMMAND triv2 run -- $<TARGET_FILE:abi_probe>)

trinity_test(launcher
  SOURCES arm_test.cc hosts_test.cc launcher_test.cc nodes_test.cc refusals_test.cc
          signals_test.cc
  USES trinity_launcher)
add_dependencies(launcher_test launcher_probe triv2)

# Yama's scope is the whole kernel's, so this needs a guest of its own; only QEMU's has Yama.
add_test(NAME launcher.yama COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport cuse
         $<TARGET_FILE:launcher_test> [yama])
set_tests_properties(launcher.yama PROPERTIES ENVIRONMENT TRIV2_GUEST=qemu SKIP_RETURN_CODE 77)
