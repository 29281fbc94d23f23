find_package(hwy REQUIRED)

trinity_page(accuracy_page kAccuracyPage)

trinity_library(accuracy
  SOURCES accuracy.cc causes.cc data_set.cc dequantize.cc exact_network.cc float_kernels.cc
          float_network.cc host_operators.cc layers.cc network.cc pairing.cc progress_bar.cc
          report_data.cc report_text.cc statistics.cc study.cc trade.cc widening.cc
  USES trinity_report trinity_sim trinity_timing trinity_toolkit)
target_link_libraries(trinity_accuracy PRIVATE hwy::hwy)
target_include_directories(trinity_accuracy SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Figures may not depend on whether the host can fuse a multiplication with an addition.
target_compile_options(trinity_accuracy PRIVATE -ffp-contract=off)
# Highway compiles this by including it once for each instruction set.
set_source_files_properties(float_kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TRINITY_SANITIZE)
  set_source_files_properties(float_kernels.cc PROPERTIES COMPILE_OPTIONS -O1)
endif()
