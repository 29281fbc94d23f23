trinity_library(model
  SOURCES layer_table.cc tvn.cc
  USES trinity_base)
target_include_directories(trinity_model PUBLIC include)
