# Tests of the product as a whole. arm/ is built only for other processors.
add_subdirectory(dma_buf)
add_subdirectory(end_to_end)
add_subdirectory(scripts)
add_subdirectory(service)
add_subdirectory(trust)
