find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(SPNG REQUIRED IMPORTED_TARGET spng)

# stb is headers alone, except in Debian.
trinity_library(stb SOURCES stb.c)
target_include_directories(trinity_stb SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_link_libraries(trinity_stb PRIVATE m)
target_compile_options(trinity_stb PRIVATE -w -fno-sanitize=all -O2)

# What `triv2` and the Python package share: from users' files to a finished run.
trinity_library(toolkit
  SOURCES diagnostics.cc emulator.cc inference.cc input_file.cc input_npy.cc input_picture.cc
          labels_file.cc model_edges.cc model_file.cc picture_file.cc pixel_range.cc
          request_profile.cc
  USES trinity_compiler trinity_host trinity_in_process trinity_launcher trinity_profile trinity_stb
       nlohmann_json::nlohmann_json PkgConfig::EXIF PkgConfig::SPNG ZLIB::ZLIB)

add_subdirectory(accuracy)
