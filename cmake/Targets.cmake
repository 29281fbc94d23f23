# Compiler settings and the helpers that every folder declares its targets with.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The scripts ask for unity builds, in which the compiler and clang-tidy read the libraries' headers
# once for a target and not for each file.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
# The static libraries also end up inside libnpu-engine.so, which exports its API alone.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree has the shape of an installation, so programs find each other the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# So that a program can leave out the parts of a library that it does not use.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
# Designated initializers that leave members at their defaults are the house style.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(TRINITY_WERROR)
  add_compile_options(-Werror)
endif()
# Optimising instrumented code takes longer than the tests save by it; emul/sim is the exception.
if(TRINITY_SANITIZE)
  add_compile_options(-fsanitize=${TRINITY_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  add_compile_definitions(TRINITY_SANITIZED)
  # Clang blames us for what libstdc++ 12's stable_sort calls. The other builds check this.
  add_compile_options(-Wno-deprecated-declarations)
  set(TRINITY_SANITIZER_LINK_OPTIONS -fsanitize=${TRINITY_SANITIZE})
  # Clang would give a C program only the C part of UBSan, and libnpu-engine needs the rest.
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND TRINITY_SANITIZE MATCHES undefined)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
                    OUTPUT_VARIABLE clang_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND TRINITY_SANITIZER_LINK_OPTIONS -shared-libsan -Wl,-rpath,${clang_folder}/lib/linux)
  endif()
  add_link_options(${TRINITY_SANITIZER_LINK_OPTIONS})
  # The usual linker takes ten seconds for each of these programs.
  find_program(TRINITY_MOLD mold)
  add_link_options($<$<BOOL:${TRINITY_MOLD}>:-fuse-ld=mold>)
endif()

# Results may not depend on the host, and GCC fuses multiplications with additions where it can.
add_compile_options(-ffp-contract=off)
# Its notes on what GCC 7 and 10 changed in Arm's calling conventions concern no caller of ours.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-Wno-psabi)
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  if(NOT TRINITY_LIBRARY_ONLY)
    message(FATAL_ERROR "The emulator needs 64 bits; -DTRINITY_LIBRARY_ONLY=ON builds the library.")
  endif()
  add_compile_definitions(_FILE_OFFSET_BITS=64)
  link_libraries(atomic)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# trinity_library(NAME SOURCES file... [USES target...]) declares the static library trinity_NAME.
function(trinity_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_library(trinity_${name} STATIC ${arg_SOURCES})
  target_include_directories(trinity_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(trinity_${name} PUBLIC ${arg_USES})
  set_target_properties(trinity_${name} PROPERTIES EXCLUDE_FROM_ALL ${TRINITY_LIBRARY_ONLY})
endfunction()

file(RELATIVE_PATH TRINITY_HELPERS_FROM_BIN
     ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/trinity-cuse)

# trinity_helper_program(NAME file...) declares a program that only our other programs start.
function(trinity_helper_program name)
  add_executable(${name} ${ARGN})
  cmake_path(ABSOLUTE_PATH TRINITY_HELPERS_FROM_BIN BASE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
             NORMALIZE OUTPUT_VARIABLE folder)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/trinity-cuse)
endfunction()
