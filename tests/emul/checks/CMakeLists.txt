find_package(nlohmann_json REQUIRED)

add_executable(mistakes ${PROJECT_SOURCE_DIR}/examples/mistakes/mistakes.c)
add_executable(library_mistakes ${PROJECT_SOURCE_DIR}/examples/mistakes/library_mistakes.c)
add_executable(library_client library_client.cc)
foreach(program mistakes library_mistakes library_client)
  target_compile_options(${program} PRIVATE -g)
  target_link_libraries(${program} PRIVATE npu-engine Threads::Threads)
endforeach()

trinity_device_test(checks SOURCES programs_test.cc requests_test.cc
  USES trinity_sample_models nlohmann_json::nlohmann_json
  TRANSPORTS launcher cuse)
add_dependencies(checks_test library_client library_mistakes mistakes)
set_tests_properties(checks.cuse PROPERTIES LABELS slow)
if(TRINITY_SANITIZE MATCHES address)
  target_compile_definitions(checks_test PRIVATE TRINITY_ADDRESS_SANITIZED)
endif()
