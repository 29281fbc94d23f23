find_package(FlatBuffers REQUIRED NAMES FlatBuffers Flatbuffers flatbuffers)
find_program(FLATC flatc REQUIRED)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip)

# The accessors that flatc makes of our schema, for the code that reads or writes such files.
add_custom_command(OUTPUT schema_generated.h DEPENDS tflite/schema.fbs
  COMMAND ${FLATC} --cpp --scoped-enums --reflect-types --no-warnings
          ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs)
add_custom_command(OUTPUT metadata_generated.h DEPENDS tflite/metadata.fbs
  COMMAND ${FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/tflite/metadata.fbs)
add_library(trinity_tflite_schema INTERFACE metadata_generated.h schema_generated.h)
get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(trinity_tflite_schema SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}
  ${flatbuffers_headers})
# We parse no text with FlatBuffers. Without this, its headers would need its library for a locale.
target_compile_definitions(trinity_tflite_schema INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)

trinity_library(compiler
  SOURCES compiler.cc cut.cc describe_layers.cc edges.cc emitter.cc graph.cc lowering.cc macs.cc operator.cc
    program_builder.cc readers.cc refusals.cc support.cc tensor.cc tensor_names.cc view.cc
    circle/reader.cc circle/rescales.cc operators/real.cc operators/standardization.cc
    operators/binary.cc operators/byte_functions.cc operators/conversion.cc operators/convolution.cc
    operators/detection.cc operators/filter.cc operators/matrix.cc operators/movement.cc
    operators/normalization.cc operators/padding.cc operators/pool.cc operators/quantization.cc
    operators/recurrent.cc operators/reduction.cc operators/repetition.cc operators/resize.cc
    operators/selection.cc operators/shape.cc operators/slice.cc operators/unary.cc
    operators/variable.cc operators/weighted_sum.cc operators/window.cc passes/bind_variables.cc
    passes/choose_edges.cc passes/choose_inputs.cc passes/drop_unneeded.cc passes/evaluate.cc passes/fuse.cc
    passes/strip_float_edges.cc passes/widen_int4.cc passes/work_out_shapes.cc
    tflite/detection_options.cc tflite/metadata.cc tflite/operators.cc tflite/reader.cc
    tflite/signatures.cc
  USES trinity_model)
# Constants are folded by the reference kernels.
target_link_libraries(trinity_compiler PRIVATE trinity_sim trinity_tflite_schema PkgConfig::MINIZIP)
