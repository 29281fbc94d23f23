find_package(ZLIB REQUIRED)

trinity_library(stb_write SOURCES stb_write.c USES trinity_stb)
target_compile_options(trinity_stb_write PRIVATE -w -fno-sanitize=all)

trinity_test(toolkit
  SOURCES accuracy_test.cc inference_test.cc input_file_test.cc labels_file_test.cc
  USES trinity_accuracy trinity_stb_write trinity_toolkit ZLIB::ZLIB)
add_dependencies(toolkit_test triv2-worker)
