# The ioctl suite as a 32-bit program, for scripts/test-arm. It is only the client: the emulator and
# its back ends are those of the machine's own build.
find_package(Catch2 REQUIRED)
add_subdirectory(${PROJECT_SOURCE_DIR}/emul/device/faults faults EXCLUDE_FROM_ALL)
add_subdirectory(${PROJECT_SOURCE_DIR}/emul/sim/timing timing EXCLUDE_FROM_ALL)

file(GLOB cases CONFIGURE_DEPENDS ../../ioctl/*_test.cc)
file(GLOB support CONFIGURE_DEPENDS ../../support/*.cc)
add_executable(ioctl_test ${cases} ${support} ../../model/sample_models.cc
               ${PROJECT_SOURCE_DIR}/emul/settings.cc)
set_source_files_properties(../../support/main.cc ${PROJECT_SOURCE_DIR}/emul/settings.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(ioctl_test PRIVATE trinity_faults trinity_timing Catch2::Catch2)
target_compile_options(ioctl_test PRIVATE -O0)
target_compile_definitions(ioctl_test PRIVATE TRINITY_CLIENT_ONLY TRINITY_DATA_FROM_BIN=""
  TRINITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TRINITY_BUILD_DIR="${PROJECT_SOURCE_DIR}/build")
# An x86-64 machine runs it with no 32-bit libraries installed.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL i686)
  target_link_options(ioctl_test PRIVATE
    LINKER:--dynamic-linker=${CMAKE_SYSROOT}/lib/ld-linux.so.2,--disable-new-dtags
    LINKER:-rpath=${CMAKE_SYSROOT}/usr/lib/i386-linux-gnu)
endif()
