find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(triv2
  compile.cc
  control.cc
  embedded.cc
  main.cc
  run.cc
  status.cc
)
target_link_libraries(triv2 PRIVATE
  CLI11::CLI11
  trinity_compiler
  trinity_ioctl_client
  nlohmann_json::nlohmann_json
  trinity_launcher
)
add_dependencies(triv2 triv2-worker)
install(TARGETS triv2)
