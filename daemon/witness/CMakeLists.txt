trinity_helper_program(signal-witness main.c)
target_include_directories(signal-witness PRIVATE ${PROJECT_SOURCE_DIR})
add_dependencies(trinity_launcher signal-witness)
target_compile_definitions(trinity_launcher PRIVATE
  TRINITY_WITNESS_FROM_BIN="${TRINITY_HELPERS_FROM_BIN}/signal-witness")
