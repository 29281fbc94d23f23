set(TRINITY_VENDOR_PROFILE_DIR "" CACHE PATH
    "The folder of mRPsim's own triv2profile.h, to read its .rec files as well as ours")

find_package(ZLIB REQUIRED)

# trinity_rec_reader(NAME [VENDOR_DIR]) declares the objects of a .rec reader. With VENDOR_DIR, it
# compiles the reader of records a second time, against the triv2profile.h in that folder.
function(trinity_rec_reader name)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${here}/rec_reader.cc)
  target_include_directories(${name} PRIVATE ${here}/include)
  target_link_libraries(${name} PRIVATE trinity_ioctl_client ZLIB::ZLIB)
  if(ARGN)
    add_library(${name}_vendor OBJECT ${here}/rec_records.cc)
    target_include_directories(${name}_vendor SYSTEM PRIVATE ${ARGN})
    target_link_libraries(${name}_vendor PRIVATE trinity_ioctl_client)
    target_compile_definitions(${name}_vendor PRIVATE TRINITY_READ_RECORDS=ReadVendorRecords)
    target_compile_definitions(${name} PRIVATE TRINITY_HAS_VENDOR_PROFILE)
    target_sources(${name} INTERFACE $<TARGET_OBJECTS:${name}_vendor>)
  endif()
endfunction()

trinity_rec_reader(trinity_rec_reader ${TRINITY_VENDOR_PROFILE_DIR})

trinity_library(profile
  SOURCES machine.cc profile.cc rec_records.cc rec_writer.cc
  USES trinity_ini trinity_ioctl_client)
target_include_directories(trinity_profile PRIVATE include)
target_link_libraries(trinity_profile PRIVATE trinity_rec_reader ZLIB::ZLIB)
target_compile_definitions(trinity_profile PRIVATE TRINITY_READ_RECORDS=ReadOwnRecords)

install(FILES include/triv2profile.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/trinity-cuse)

add_subdirectory(events)
if(NOT TRINITY_LIBRARY_ONLY)
  add_subdirectory(counters)
  add_subdirectory(report)
  add_subdirectory(timing)
  add_subdirectory(trace)
endif()
