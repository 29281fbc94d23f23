set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

trinity_library(raw_run SOURCES raw_run.cc USES trinity_host)

add_subdirectory(inference)
add_subdirectory(python)
add_subdirectory(timing)
add_subdirectory(transport)

add_executable(library_bench library_bench.cc)
target_link_libraries(library_bench PRIVATE npu-engine trinity_raw_run)
add_subdirectory(counters)
