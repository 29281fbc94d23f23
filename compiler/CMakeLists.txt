find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers flatbuffers)
find_program(FLATC flatc REQUIRED)

add_custom_command(OUTPUT tflite_generated.h DEPENDS tflite.fbs
  COMMAND ${FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/tflite.fbs)

trinity_library(compiler
  SOURCES compiler.cc cut.cc describe_layers.cc edges.cc emitter.cc lowering.cc operator.cc
    options.cc program_builder.cc reader.cc refusals.cc tensor.cc tensor_names.cc view.cc
    operators/binary.cc operators/byte_functions.cc operators/conversion.cc operators/convolution.cc
    operators/detection.cc operators/filter.cc operators/matrix.cc operators/movement.cc
    operators/normalization.cc operators/padding.cc operators/pool.cc operators/quantization.cc
    operators/recurrent.cc operators/reduction.cc operators/repetition.cc operators/resize.cc
    operators/selection.cc operators/shape.cc operators/slice.cc operators/unary.cc
    operators/variable.cc operators/weighted_sum.cc operators/window.cc passes/bind_variables.cc
    passes/choose_edges.cc passes/drop_unneeded.cc passes/evaluate.cc passes/fuse.cc
    passes/strip_float_edges.cc passes/work_out_shapes.cc tflite_generated.h
  USES trinity_model)
# Constants are folded by the reference kernels.
target_link_libraries(trinity_compiler PRIVATE trinity_sim)
target_include_directories(trinity_compiler SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
# Tables may not depend on whether the host can fuse a multiplication with an addition.
target_compile_options(trinity_compiler PRIVATE -ffp-contract=off)
# We parse no text with FlatBuffers. Without this, its headers would need its library for a locale.
target_compile_definitions(trinity_compiler PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
