# find_package(npu-engine) gives:
#   npu-engine::npu-engine   the library, with its headers and <misc/trinity.h>
#   npu-engine::triv2        the command
#   and the two functions below.

include(${CMAKE_CURRENT_LIST_DIR}/npu-engine-targets.cmake)

# triv2_compile_model(OUTPUT model.tvn SOURCE model.tflite [OPTIONS flag...])
#
# Adds the rule that makes OUTPUT with `triv2 compile`. A target that lists OUTPUT among its sources
# or dependencies has it built.
function(triv2_compile_model)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "OUTPUT;SOURCE" "OPTIONS")
  if(NOT arg_OUTPUT OR NOT arg_SOURCE OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: triv2_compile_model(OUTPUT file SOURCE file [OPTIONS flag...])")
  endif()
  get_filename_component(source "${arg_SOURCE}" ABSOLUTE)
  add_custom_command(OUTPUT "${arg_OUTPUT}"
    COMMAND npu-engine::triv2 compile "${source}" -o "${arg_OUTPUT}" ${arg_OPTIONS}
    DEPENDS "${source}" npu-engine::triv2
    VERBATIM)
endfunction()

# triv2_add_test(NAME name COMMAND command [argument...] [SETTINGS section.key=value...]
#                [CHECK] [OPTIONS flag...] [WORKING_DIRECTORY folder])
#
# As add_test, but under `triv2 run` with OPTIONS, so each test has devices of its own and tests can
# run in parallel. COMMAND may name an executable target. With CHECK, a finding of `triv2 run
# --check` fails the test.
function(triv2_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "CHECK" "NAME;WORKING_DIRECTORY" "COMMAND;SETTINGS;OPTIONS")
  if(NOT arg_NAME OR NOT DEFINED arg_COMMAND OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: triv2_add_test(NAME name COMMAND command [argument...] ...)")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    list(TRANSFORM arg_COMMAND REPLACE "^.+$" "$<TARGET_FILE:${program}>" AT 0)
  endif()
  list(TRANSFORM arg_SETTINGS PREPEND "--set=")
  if(arg_CHECK)
    list(APPEND arg_OPTIONS --check)
  endif()
  if(NOT arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  add_test(NAME "${arg_NAME}"
    COMMAND npu-engine::triv2 run ${arg_SETTINGS} ${arg_OPTIONS} -- ${arg_COMMAND}
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
endfunction()
