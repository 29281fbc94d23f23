find_package(Catch2 REQUIRED)

# Tests spend their time in the product; optimising their own code only slows the build.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

trinity_library(test_support
  SOURCES support/main.cc support/process.cc support/test_data.cc
  USES trinity_base Catch2::Catch2)
target_compile_definitions(trinity_test_support PRIVATE
  TRINITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TRINITY_BUILD_DIR="${PROJECT_BINARY_DIR}")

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

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(sim)
add_subdirectory(profile)
add_subdirectory(timing)
add_subdirectory(scripts)
