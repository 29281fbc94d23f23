# A project whose tests need a TRIV2, and run on any machine:
#
#   cmake -S . -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(shapes LANGUAGES CXX)

find_package(npu-engine 2.6 REQUIRED)

set(network ${CMAKE_CURRENT_SOURCE_DIR}/../shapes)
triv2_compile_model(OUTPUT shapes.tvn SOURCE ${network}/model.tflite)
add_custom_target(models ALL DEPENDS shapes.tvn)

add_executable(check_model check_model.cc)
target_compile_features(check_model PRIVATE cxx_std_17)
target_link_libraries(check_model PRIVATE npu-engine::npu-engine)

enable_testing()
triv2_add_test(NAME star CHECK MAX_LATENCY 1
  COMMAND check_model shapes.tvn ${network}/cases/star/input0.bin ${network}/cases/star/output0.bin)
triv2_add_test(NAME ring_on_two_devices
  COMMAND check_model shapes.tvn ${network}/cases/ring/input0.bin ${network}/cases/ring/output0.bin
  SETTINGS device.count=2 device.tops=2,8)
