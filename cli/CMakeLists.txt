find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)

add_executable(triv2
  accuracy.cc
  check_report.cc
  compile.cc
  compile_file.cc
  control.cc
  counters.cc
  doctor.cc
  fault.cc
  infer.cc
  infer_report.cc
  inspect.cc
  layer_dump.cc
  load_model.cc
  main.cc
  model_flags.cc
  nnpackage.cc
  one_drivers.cc
  output_files.cc
  output_folder.cc
  pixel_range_flag.cc
  profile.cc
  profile_sources.cc
  run.cc
  setup.cc
  split.cc
  status.cc
  terminal_width.cc
  timing_flags.cc
)
target_link_libraries(triv2 PRIVATE
  CLI11::CLI11
  PkgConfig::MD
  trinity_accuracy
  trinity_compiler
  trinity_counters
  trinity_ioctl_client
  nlohmann_json::nlohmann_json
  trinity_launcher
  trinity_release
  trinity_report
  trinity_split
  trinity_timing
  trinity_toolkit
  trinity_trace
)
add_dependencies(triv2 triv2-preload triv2-worker)
install(TARGETS triv2 EXPORT npu-engine)
