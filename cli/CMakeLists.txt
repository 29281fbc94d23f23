find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(SPNG REQUIRED IMPORTED_TARGET spng)

# stb is headers alone, except in Debian.
trinity_library(stb SOURCES stb.c)
target_include_directories(trinity_stb SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_link_libraries(trinity_stb PRIVATE m)
target_compile_options(trinity_stb PRIVATE -w -fno-sanitize=all -O2)

# From files to a finished run, for the subcommands that run a model.
trinity_library(inference
  SOURCES inference.cc input_file.cc input_npy.cc input_picture.cc labels_file.cc model_flags.cc
          picture_file.cc request_profile.cc
  USES trinity_compiler trinity_host trinity_profile PkgConfig::EXIF PkgConfig::SPNG trinity_stb)

trinity_library(embedded SOURCES embedded.cc USES trinity_in_process trinity_launcher)

add_executable(triv2
  compile.cc
  control.cc
  counters.cc
  doctor.cc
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
  setup.cc
  status.cc
)
target_link_libraries(triv2 PRIVATE
  CLI11::CLI11
  PkgConfig::MD
  trinity_compiler
  trinity_counters
  trinity_embedded
  trinity_inference
  trinity_ioctl_client
  nlohmann_json::nlohmann_json
  trinity_launcher
  trinity_release
  trinity_report
  trinity_trace
)
add_dependencies(triv2 triv2-preload triv2-worker)
install(TARGETS triv2 EXPORT npu-engine)
