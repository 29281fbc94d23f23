include(CMakePackageConfigHelpers)

# The level of Samsung's API that clients may ask for; it is not this project's release.
set(NPU_API_MAJOR 2)
set(NPU_API_MINOR 6)
set(NPU_API_EXTRA 0)
set(NPU_API_VERSION ${NPU_API_MAJOR}.${NPU_API_MINOR}.${NPU_API_EXTRA})

# The library as C++, which `triv2` links too.
trinity_library(host
  SOURCES buffer_watch.cc call_stack.cc checks.cc conversion.cc device_buffer.cc device_model.cc
          dma_bufs.cc element_types.cc handle.cc handle_requests.cc memory_checkers.cc operands.cc
          output_ownership.cc posted_drivers.cc profiles.cc run.cc run_queue.cc run_watch.cc
          tripwires.cc
  USES trinity_ioctl_client trinity_log trinity_model)
target_include_directories(trinity_host PUBLIC include)

add_library(npu-engine SHARED api.cc api_devices.cc api_events.cc api_models.cc api_requests.cc)
target_link_libraries(npu-engine PRIVATE trinity_events trinity_host)
target_compile_definitions(npu-engine PRIVATE
  NPU_API_MAJOR=${NPU_API_MAJOR} NPU_API_MINOR=${NPU_API_MINOR} NPU_API_EXTRA=${NPU_API_EXTRA})
target_include_directories(npu-engine INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/model/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/ioctl/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/npu-engine>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# It needs only the C and C++ runtimes, so fmt is compiled into every part of it.
set(library_parts npu-engine trinity_base trinity_events trinity_host trinity_ioctl_client
                  trinity_log trinity_model)
foreach(part IN LISTS library_parts)
  target_compile_definitions(${part} PRIVATE FMT_HEADER_ONLY)
endforeach()
# It is never unloaded, since a plug-in that uses it may be while its thread is calling back.
target_link_options(npu-engine PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(npu-engine PROPERTIES
  SOVERSION 1
  VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

include(package/StaticLibrary.cmake)

install(TARGETS npu-engine EXPORT npu-engine)
install(FILES include/libnpuhost.h include/npu_events.h include/npu_models.h
  ../model/include/npubinfmt.h ../model/include/typedef.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/npu-engine)

# Both descriptions of the package hold relative paths, so an installation can be moved.
file(RELATIVE_PATH PKGCONFIG_TO_PREFIX
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" PKGCONFIG_TO_PREFIX ${PKGCONFIG_TO_PREFIX})
file(RELATIVE_PATH PREFIX_TO_LIBDIR ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH PREFIX_TO_INCLUDEDIR ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(package/npu-engine.pc.in npu-engine.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/npu-engine.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/npu-engine)
write_basic_package_version_file(npu-engine-config-version.cmake
  VERSION ${NPU_API_VERSION} COMPATIBILITY SameMajorVersion)
install(EXPORT npu-engine
  NAMESPACE npu-engine:: FILE npu-engine-targets.cmake DESTINATION ${package_dir})
install(FILES package/npu-engine-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/npu-engine-config-version.cmake DESTINATION ${package_dir})
