trinity_library(split
  SOURCES cpu_part.cc joint.cc outline.cc package.cc placement.cc table_copier.cc writer.cc
  USES trinity_compiler)
target_link_libraries(trinity_split PRIVATE trinity_tflite_schema)
