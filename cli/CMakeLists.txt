find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET GLOBAL stb)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)

# From files to a finished run, for the subcommands that run a model.
trinity_library(inference
  SOURCES inference.cc input_file.cc input_npy.cc input_picture.cc labels_file.cc model_flags.cc
  USES trinity_compiler trinity_host PkgConfig::EXIF PkgConfig::STB)

add_executable(triv2
  compile.cc
  control.cc
  counters.cc
  doctor.cc
  embedded.cc
  fault.cc
  infer.cc
  infer_report.cc
  inspect.cc
  layer_dump.cc
  main.cc
  output_files.cc
  profile.cc
  profile_sources.cc
  run.cc
  status.cc
)
target_link_libraries(triv2 PRIVATE
  CLI11::CLI11
  PkgConfig::MD
  trinity_compiler
  trinity_counters
  trinity_inference
  trinity_ioctl_client
  nlohmann_json::nlohmann_json
  trinity_launcher
  trinity_report
  trinity_trace
)
add_dependencies(triv2 triv2-worker)
install(TARGETS triv2 EXPORT npu-engine)
