find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers flatbuffers)
find_program(FLATC flatc REQUIRED)

add_custom_command(OUTPUT tflite_generated.h DEPENDS tflite.fbs
  COMMAND ${FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/tflite.fbs)

trinity_library(compiler
  SOURCES compiler.cc edges.cc graph.cc lower_binary.cc lower_convolution.cc lower_movement.cc
    lower_reduction.cc lower_resize.cc lower_slice.cc lower_unary.cc node.cc program_builder.cc
    refusals.cc value.cc tflite_generated.h
  USES trinity_model)
target_include_directories(trinity_compiler SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
# Tables may not depend on whether the host can fuse a multiplication with an addition.
target_compile_options(trinity_compiler PRIVATE -ffp-contract=off)
