# Runs at installation, because the unit holds absolute paths and only then is the prefix known:
# `cmake --install --prefix` and CPack both change it.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(APPEND prefix "${bin_dir}" trinity-cuse OUTPUT_VARIABLE daemon)
cmake_path(APPEND prefix "${bin_dir}" triv2 OUTPUT_VARIABLE tool)
if(prefix MATCHES "^/usr/?$")
  cmake_path(ABSOLUTE_PATH etc_dir BASE_DIRECTORY /)
endif()
cmake_path(APPEND prefix "${etc_dir}" trinity-cuse OUTPUT_VARIABLE settings_dir)
set(settings "${settings_dir}/trinity-cuse.ini")

if(EXISTS "$ENV{DESTDIR}${settings}")
  message(STATUS "Keeping: $ENV{DESTDIR}${settings}")
else()
  file(INSTALL "${default_settings}" DESTINATION "${settings_dir}")
endif()

cmake_path(APPEND prefix lib/systemd/system/trinity-cuse.service OUTPUT_VARIABLE unit)
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/trinity-cuse.service.in" "$ENV{DESTDIR}${unit}"
  @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
