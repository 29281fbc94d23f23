pkg_check_modules(UMOCKDEV REQUIRED IMPORTED_TARGET umockdev-1.0)

add_executable(bare_seccomp bare_seccomp.c)
target_include_directories(bare_seccomp PRIVATE ${PROJECT_SOURCE_DIR}/ioctl/include)

add_executable(bare_cuse bare_cuse.c)
target_compile_definitions(bare_cuse PRIVATE FUSE_USE_VERSION=31)
target_link_libraries(bare_cuse PRIVATE PkgConfig::FUSE)

add_executable(bare_umockdev bare_umockdev.c)
target_link_libraries(bare_umockdev PRIVATE PkgConfig::UMOCKDEV)

add_executable(transport_client client.cc ${PROJECT_SOURCE_DIR}/tests/model/sample_models.cc)
target_link_libraries(transport_client PRIVATE trinity_raw_run)
