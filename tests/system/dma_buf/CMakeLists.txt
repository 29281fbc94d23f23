trinity_test(dma_buf MANUAL SOURCES device_test.cc library_test.cc USES trinity_test_npu)
add_dependencies(dma_buf_test trinity-cuse triv2)

# Only QEMU's kernel has udmabuf. One boot serves all the transports.
add_test(NAME dma_buf.cuse COMMAND ${PROJECT_SOURCE_DIR}/tests/support/on-transport cuse sh -ec
         [[for each in cuse launcher in-process; do TRIV2_TRANSPORT=$each "$0"; done]]
         $<TARGET_FILE:dma_buf_test>)
set_tests_properties(dma_buf.cuse PROPERTIES
  ENVIRONMENT TRIV2_GUEST=qemu SKIP_RETURN_CODE 77 TIMEOUT 1200 LABELS slow)
