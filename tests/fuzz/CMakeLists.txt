# scripts/fuzz builds these, with clang. Every build declares them, so that they can be linted.
find_package(ZLIB REQUIRED)
add_custom_target(fuzzers)

# Gives coverage to these targets, and to those of our libraries that they use. They are also
# compiled file by file, which shows that each file includes the headers of ours that it needs.
function(trinity_cover)
  foreach(target IN LISTS ARGN)
    if(NOT target MATCHES "^(trinity|fuzz)_")
      continue()
    endif()
    get_target_property(options ${target} COMPILE_OPTIONS)
    get_target_property(used ${target} LINK_LIBRARIES)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL INTERFACE_LIBRARY)
      continue()
    endif()
    if(NOT -fsanitize=fuzzer-no-link IN_LIST options)
      target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
      set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
      trinity_cover(${used})
    endif()
  endforeach()
endfunction()

function(trinity_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  # libFuzzer would put the C++ runtime before a shared ASan, which must come first.
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -static-libsan)
  # The emulator looks for its worker from there.
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(fuzzers fuzz_${name})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND TRINITY_SANITIZE MATCHES address)
    trinity_cover(fuzz_${name})
  endif()
endfunction()

trinity_fuzzer(dispatcher trinity_emul)
add_dependencies(fuzz_dispatcher triv2-worker)
trinity_fuzzer(program trinity_sim trinity_timing)
trinity_fuzzer(rec trinity_report ZLIB::ZLIB)
trinity_fuzzer(recording trinity_replay)
trinity_fuzzer(tflite trinity_compiler)
trinity_fuzzer(tvn trinity_timing)

add_executable(make_seeds EXCLUDE_FROM_ALL make_seeds.cc)
target_link_libraries(make_seeds PRIVATE
  trinity_case_file trinity_compiler trinity_random_operations trinity_replay
  trinity_tflite_builder trinity_timing)
add_dependencies(fuzzers make_seeds)
