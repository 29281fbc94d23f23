trinity_library(test_npu SOURCES npu.cc
  USES trinity_test_support trinity_compiler trinity_sample_models npu-engine)

trinity_test(host MANUAL
  SOURCES api_test.cc async_test.cc clients_test.cc conversion_test.cc refusals_test.cc
    element_types_test.cc state_test.cc
  USES trinity_case_file trinity_test_npu trinity_host)
trinity_test(host_threads MANUAL SOURCES threads_test.cc USES trinity_test_npu)
foreach(name host host_threads)
  add_dependencies(${name}_test triv2)
  add_test(NAME ${name}
    COMMAND triv2 run --set device.count=2 --set device.tops=2,8 -- $<TARGET_FILE:${name}_test>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

# The package's test builds the examples against an installation. Here they are built for the
# linter's sake.
add_executable(example_classify ${PROJECT_SOURCE_DIR}/examples/c/classify.c)
add_executable(example_check_model ${PROJECT_SOURCE_DIR}/examples/cmake/check_model.cc)
add_executable(imitated_device imitated_device.c)
foreach(program example_classify example_check_model imitated_device)
  target_link_libraries(${program} PRIVATE npu-engine)
endforeach()

trinity_test(host_package SOURCES package_test.cc)
add_dependencies(host_package_test imitated_device trinity-cuse triv2 triv2-sim)
if(TARGET triv2-python)
  add_dependencies(host_package_test triv2-python)
endif()
trinity_device_test(host_installed SOURCES installed_clients_test.cc)
add_dependencies(host_installed_test host_test)

list(JOIN TRINITY_SANITIZER_LINK_OPTIONS " " sanitizer_flags)
set(clients_dir ${CMAKE_CURRENT_BINARY_DIR}/clients)
file(MAKE_DIRECTORY ${clients_dir})
target_compile_definitions(host_installed_test PRIVATE TRINITY_CLIENTS_DIR="${clients_dir}")
target_compile_definitions(host_package_test PRIVATE TRINITY_CLIENTS_DIR="${clients_dir}"
  TRINITY_PREFIX="${CMAKE_INSTALL_PREFIX}" TRINITY_LIBDIR="${CMAKE_INSTALL_FULL_LIBDIR}"
  TRINITY_C_COMPILER="${CMAKE_C_COMPILER}" TRINITY_CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  TRINITY_SANITIZER_FLAGS="${sanitizer_flags}")
set_tests_properties(host_package PROPERTIES FIXTURES_SETUP installed_clients)
set_tests_properties(host_installed.launcher host_installed.cuse PROPERTIES
  FIXTURES_REQUIRED installed_clients)
