# find_package(npu-engine) gives:
#   npu-engine::npu-engine   the library, with its headers and <misc/trinity.h>
#   npu-engine::static       the same, as an archive
#   npu-engine::triv2        the command
#   and the two functions below.

include(${CMAKE_CURRENT_LIST_DIR}/npu-engine-targets.cmake)

# The command that the two functions run. In a cross build it must be this machine's own, so it is
# not sought among the target's packages: it is on PATH, or in the checkout of scripts/cross-build.
if(TARGET npu-engine::triv2 AND NOT CMAKE_CROSSCOMPILING)
  set_property(GLOBAL PROPERTY TRIV2_COMMAND "$<TARGET_FILE:npu-engine::triv2>")
else()
  find_program(TRIV2_COMMAND triv2 PATHS ENV PATH "${CMAKE_CURRENT_LIST_DIR}/../../../../build/bin"
               NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  set_property(GLOBAL PROPERTY TRIV2_COMMAND "${TRIV2_COMMAND}")
endif()

macro(_triv2_get_command)
  get_property(triv2 GLOBAL PROPERTY TRIV2_COMMAND)
  if(NOT triv2)
    message(FATAL_ERROR "This machine's own triv2 is not on PATH; set TRIV2_COMMAND to it.")
  endif()
endmacro()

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
  _triv2_get_command()
  add_custom_command(OUTPUT "${arg_OUTPUT}"
    COMMAND "${triv2}" compile "${source}" -o "${arg_OUTPUT}" ${arg_OPTIONS}
    DEPENDS "${source}" "${triv2}"
    VERBATIM)
endfunction()

# triv2_add_test(NAME name COMMAND command [argument...] [SETTINGS section.key=value...]
#                [CHECK] [MAX_LATENCY [model=]milliseconds...] [MAX_LOAD share]
#                [OPTIONS flag...] [WORKING_DIRECTORY folder])
#
# As add_test, but under `triv2 run` with OPTIONS, so each test has devices of its own and tests can
# run in parallel. COMMAND may name an executable target. With CHECK, a finding of `triv2 run
# --check` fails the test. With MAX_LATENCY or MAX_LOAD the devices keep the chip's time, and the
# test fails above that bound. In a cross build, a target runs with its CROSSCOMPILING_EMULATOR or
# else qemu-user, in CMAKE_SYSROOT if that is set.
function(triv2_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "CHECK" "NAME;MAX_LOAD;WORKING_DIRECTORY"
                        "COMMAND;MAX_LATENCY;SETTINGS;OPTIONS")
  if(NOT arg_NAME OR NOT DEFINED arg_COMMAND OR arg_UNPARSED_ARGUMENTS
     OR arg_KEYWORDS_MISSING_VALUES MATCHES "MAX_")
    message(FATAL_ERROR "usage: triv2_add_test(NAME name COMMAND command [argument...] ...)")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    list(TRANSFORM arg_COMMAND REPLACE "^.+$" "$<TARGET_FILE:${program}>" AT 0)
    get_target_property(emulator "${program}" CROSSCOMPILING_EMULATOR)
    if(emulator AND CMAKE_CROSSCOMPILING)
      list(PREPEND arg_COMMAND ${emulator})
    endif()
  endif()
  if(CMAKE_CROSSCOMPILING AND CMAKE_SYSROOT AND NOT arg_OPTIONS MATCHES "--sysroot")
    list(APPEND arg_OPTIONS "--sysroot=${CMAKE_SYSROOT}")
  endif()
  _triv2_get_command()
  list(TRANSFORM arg_SETTINGS PREPEND "--set=")
  if(arg_CHECK)
    list(APPEND arg_OPTIONS --check)
  endif()
  foreach(bound IN LISTS arg_MAX_LATENCY)
    list(APPEND arg_OPTIONS "--max-latency=${bound}")
  endforeach()
  if(DEFINED arg_MAX_LOAD)
    list(APPEND arg_OPTIONS "--max-load=${arg_MAX_LOAD}")
  endif()
  if(NOT arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  add_test(NAME "${arg_NAME}"
    COMMAND "${triv2}" run ${arg_SETTINGS} ${arg_OPTIONS} -- ${arg_COMMAND}
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
endfunction()
