trinity_library(model
  SOURCES instruction.cc layer_table.cc opcode.cc program.cc rules.cc tvn.cc wide_rules.cc
          workload.cc
  USES trinity_base)
target_include_directories(trinity_model PUBLIC include)
