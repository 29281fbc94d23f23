# scripts/fuzz builds these, with clang. Every build declares them, so that they can be linted.
find_package(ZLIB REQUIRED)

function(trinity_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  # The emulator looks for its worker from there.
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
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
  trinity_case_file trinity_compiler trinity_random_operations trinity_replay trinity_timing)

# A fuzzer repays optimisation, and precompiled headers save two fifths of the time to build it.
if(TRINITY_SANITIZE MATCHES fuzzer)
  target_compile_options(trinity_ioctl_client PRIVATE -O1)
  target_precompile_headers(trinity_ioctl_client PRIVATE
    <algorithm> <chrono> <functional> <map> <memory> <mutex> <optional> <span> <string> <variant>
    <vector> <fmt/format.h> <tl/expected.hpp>)
  foreach(name backends compiler counters device emul faults ioctl profile rec_reader
               replay report runner sim timing trace)
    target_compile_options(trinity_${name} PRIVATE -O1)
    target_precompile_headers(trinity_${name} REUSE_FROM trinity_ioctl_client)
  endforeach()
endif()
