find_package(CLI11 REQUIRED)

add_executable(triv2
  compile.cc
  control.cc
  main.cc
)
target_link_libraries(triv2 PRIVATE
  CLI11::CLI11
  trinity_compiler
  trinity_ioctl_client
)
install(TARGETS triv2)
