trinity_library(model
  SOURCES instruction.cc layer_table.cc opcode.cc operations/rules.cc program.cc tvn.cc workload.cc
  USES trinity_base)
target_include_directories(trinity_model PUBLIC include)
