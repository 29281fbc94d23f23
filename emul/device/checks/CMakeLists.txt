pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)

include(CheckLibraryExists)
check_library_exists(xxhash XXH3_64bits_dispatch "${XXHASH_LIBDIR}" TRINITY_XXH3_DISPATCHES)
if(TRINITY_XXH3_DISPATCHES)
  target_compile_definitions(trinity_device PRIVATE TRINITY_XXH3_DISPATCHES)
endif()

# These are part of trinity_device, whose buffers and models they look at.
target_sources(trinity_device PRIVATE
  checker.cc contents.cc findings.cc fingerprints.cc flights.cc ledger.cc library_notes.cc
  surveys.cc)
target_link_libraries(trinity_device PUBLIC PkgConfig::XXHASH)
