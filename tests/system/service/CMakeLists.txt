# A package of a sanitized build would not run under the unit's limits.
if(TRINITY_SANITIZE)
  return()
endif()

trinity_test(service SOURCES service_test.cc USES trinity_test_raw_infer)
target_compile_definitions(service_test PRIVATE
  CMAKE_PROGRAM="${CMAKE_COMMAND}" CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}")
add_dependencies(service_test npu-engine trinity-cuse triv2 triv2-python triv2-sim)
# Under QEMU, installing a package takes minutes.
set_tests_properties(service PROPERTIES TIMEOUT 1200 LABELS slow)
