# libnpu-engine.a, with all that the shared library has inside it.
add_library(npu-engine-static STATIC)
foreach(part IN LISTS library_parts)
  target_sources(npu-engine-static PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
set_target_properties(npu-engine-static PROPERTIES
  OUTPUT_NAME npu-engine EXPORT_NAME static LINKER_LANGUAGE CXX
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  INTERFACE_INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:npu-engine,INTERFACE_INCLUDE_DIRECTORIES>")

# A C program's link would lack these. armel has its atomics in a library.
set(static_needs stdc++ m)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  list(APPEND static_needs atomic)
endif()
target_link_libraries(npu-engine-static INTERFACE ${static_needs})
list(JOIN static_needs " -l" STATIC_NEEDS)
install(TARGETS npu-engine-static EXPORT npu-engine)
