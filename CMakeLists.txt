cmake_minimum_required(VERSION 3.25)
project(trinity-cuse VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Emulator of Samsung's TRIV2 neural processor")

option(TRINITY_TESTS "Build the tests" OFF)
option(TRINITY_BENCH "Build the benchmarks" OFF)
option(TRINITY_LIBRARY_ONLY "Build only libnpu-engine, which is all that 32 bits allow" OFF)
option(TRINITY_WERROR "Treat warnings as errors" OFF)
set(TRINITY_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(ioctl)
add_subdirectory(profile)
add_subdirectory(model)
add_subdirectory(host)
if(TRINITY_LIBRARY_ONLY)
  if(TRINITY_TESTS)
    add_subdirectory(tests/system/arm)
  endif()
  return()
endif()

add_subdirectory(emul/sim)
add_subdirectory(compiler)
add_subdirectory(compiler/split)
add_subdirectory(emul/sim/timing)
add_subdirectory(emul)
add_subdirectory(daemon)

add_subdirectory(toolkit)
add_subdirectory(cli)
add_subdirectory(one)
# build/python is what users put on their path, so CMake keeps its own files elsewhere.
add_subdirectory(python python-native)
if(TARGET trinity-cuse)
  add_subdirectory(systemd)
endif()
add_subdirectory(packaging)

if(TRINITY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(TRINITY_BENCH)
  add_subdirectory(bench)
endif()

# The scripts ask for this kind of build, which is the quickest from scratch.
if(CMAKE_UNITY_BUILD)
  include(cmake/PrecompiledHeaders.cmake)
endif()
