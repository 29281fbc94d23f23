find_package(Catch2 REQUIRED)
if(NOT TARGET trinity-cuse)
  message(FATAL_ERROR "The tests need the service, and so libfuse 3.14 or later.")
endif()

# Tests spend their time in the product; optimising their own code only slows the build.
add_compile_options(-O0)
# Catch2 binds references to the members of the driver's packed structs, to which clang objects.
if(TRINITY_SANITIZE MATCHES undefined)
  add_compile_options(-fno-sanitize=alignment)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

trinity_library(test_support
  SOURCES support/main.cc support/process.cc support/raw_client.cc support/test_data.cc
          support/transports.cc
  USES trinity_in_process Catch2::Catch2)
target_compile_definitions(trinity_test_support PRIVATE
  TRINITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TRINITY_BUILD_DIR="${PROJECT_BINARY_DIR}")

# trinity_static_program(NAME file) builds a C program that needs no library at run time.
function(trinity_static_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/ioctl/include)
  # A sanitizer's runtime cannot be linked statically.
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES LINK_OPTIONS -static)
endfunction()

trinity_static_program(imitate support/imitate.c)
add_dependencies(trinity_test_support imitate)

set_source_files_properties(support/main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  SKIP_PRECOMPILE_HEADERS ON)

# trinity_test(NAME SOURCES file... [USES target...] [MANUAL]) builds tests/NAME_test and, unless
# MANUAL, has CTest run it. Status 77 is a skip; see support/test_data.h.
function(trinity_test name)
  cmake_parse_arguments(arg "MANUAL" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE trinity_test_support ${arg_USES})
  if(NOT arg_MANUAL)
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endif()
endfunction()

# trinity_device_test(NAME SOURCES file... [USES target...] [TRANSPORTS transport...]) is for tests
# that use support/transports.h. By default CTest runs it as NAME.launcher and, in a guest, as
# NAME.cuse. support/on-transport lists the transports; each "+HOST" after one imitates that host.
# A case tagged [policy] tests a rule of the device that no transport can affect, so it runs only
# under the plain launcher and in-process.
function(trinity_device_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;TRANSPORTS" ${ARGN})
  trinity_test(${name} MANUAL SOURCES ${arg_SOURCES} USES ${arg_USES})
  add_dependencies(${name}_test triv2 trinity-cuse)
  if(NOT arg_TRANSPORTS)
    set(arg_TRANSPORTS launcher cuse)
  endif()
  foreach(transport IN LISTS arg_TRANSPORTS)
    set(cases "~[policy]~[.]")
    if(transport MATCHES "^(launcher|in-process)$")
      set(cases)
    endif()
    string(REPLACE "+" ";$<TARGET_FILE:imitate>;" words ${transport})
    add_test(NAME ${name}.${transport} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport
             ${words} $<TARGET_FILE:${name}_test> ${cases})
    set_tests_properties(${name}.${transport} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
    if(transport STREQUAL cuse)
      # Where the guest is the host itself, there is only one /dev/triv2-0.
      set_tests_properties(${name}.cuse PROPERTIES RESOURCE_LOCK cuse)
    endif()
  endforeach()
endfunction()

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(ioctl)
add_subdirectory(profile)
add_subdirectory(emul)
add_subdirectory(compiler)
add_subdirectory(daemon)
add_subdirectory(host)
add_subdirectory(toolkit)
add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(system)
add_subdirectory(fuzz)
