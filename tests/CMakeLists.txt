find_package(Catch2 REQUIRED)

# Tests spend their time in the product; optimising their own code only slows the build.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

trinity_library(test_support
  SOURCES support/main.cc support/process.cc support/raw_client.cc support/test_data.cc
          support/transports.cc
  USES trinity_ioctl_client Catch2::Catch2)
target_compile_definitions(trinity_test_support PRIVATE
  TRINITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TRINITY_BUILD_DIR="${PROJECT_BINARY_DIR}")

set_source_files_properties(support/main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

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

# trinity_device_test(NAME SOURCES file... [USES target...] [TRANSPORTS launcher|cuse...]) is for
# tests that use support/transports.h. CTest runs it as NAME.launcher and, in a guest, as NAME.cuse.
function(trinity_device_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;TRANSPORTS" ${ARGN})
  trinity_test(${name} MANUAL SOURCES ${arg_SOURCES} USES ${arg_USES})
  add_dependencies(${name}_test triv2 trinity-cuse)
  if(NOT arg_TRANSPORTS)
    set(arg_TRANSPORTS launcher cuse)
  endif()
  foreach(transport IN LISTS arg_TRANSPORTS)
    add_test(NAME ${name}.${transport} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport
             ${transport} $<TARGET_FILE:${name}_test>)
    set_tests_properties(${name}.${transport} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200)
    if(transport STREQUAL cuse)
      # Where the guest is the host itself, there is only one /dev/triv2-0.
      set_tests_properties(${name}.cuse PROPERTIES RESOURCE_LOCK cuse)
    endif()
  endforeach()
endfunction()

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(sim)
add_subdirectory(ioctl)
add_subdirectory(replay)
add_subdirectory(fuzz)
add_subdirectory(launcher)
add_subdirectory(daemon)
add_subdirectory(trust)
add_subdirectory(host)
add_subdirectory(cli)
add_subdirectory(profile)
add_subdirectory(timing)
add_subdirectory(scripts)
add_subdirectory(end_to_end)
add_subdirectory(service)
