add_library(timed_request MODULE timed_request.c)
target_link_libraries(timed_request PRIVATE npu-engine)
set_target_properties(timed_request PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
