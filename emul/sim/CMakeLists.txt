find_package(hwy REQUIRED)

# Highway compiles these by including them once for each instruction set.
set(vector_kernels byte_kernels.cc dot_kernels.cc pair_kernels.cc real_kernels.cc wide_kernels.cc)

trinity_library(sim
  SOURCES copy.cc folding.cc kernels.cc plain_kernels.cc product_plan.cc simulator.cc
          spread_reader.cc thread_pool.cc tiled_convolution.cc tiling.cc ${vector_kernels}
          reference/bytes.cc reference/detection.cc reference/functions.cc reference/indexing.cc
          reference/lstm.cc reference/numbers.cc reference/pairs.cc reference/products.cc
          reference/real.cc
          reference/reductions.cc reference/reference.cc reference/rows.cc reference/singles.cc
  USES trinity_model)
target_link_libraries(trinity_sim PRIVATE hwy::hwy)
set_source_files_properties(${vector_kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TRINITY_SANITIZE)
  # Tracking the scope of every inlined vector takes minutes to compile.
  target_compile_options(trinity_sim PRIVATE -O1 -fno-sanitize-address-use-after-scope)
endif()
# scripts/test-arm --short optimises nothing else. Some errors in vector code show only with inlining.
target_compile_options(trinity_sim PRIVATE $<$<CONFIG:Quick>:-O1>)
