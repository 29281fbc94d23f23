# The library is built for each Arm processor whose compiler is there, whatever the host is. The
# loader picks one by the name that it has for the processor, which is its folder here.
set(name libtriv2-preload.so)
cmake_path(ABSOLUTE_PATH TRINITY_HELPERS_FROM_BIN BASE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
           NORMALIZE OUTPUT_VARIABLE helpers)
set(folder ${helpers}/preload)
file(MAKE_DIRECTORY ${folder})

add_custom_target(triv2-preload)
target_compile_definitions(trinity_launcher PRIVATE
  TRINITY_PRELOAD_FROM_BIN="${TRINITY_HELPERS_FROM_BIN}/preload" TRINITY_PRELOAD_NAME="${name}")

# trinity_preload(PLATFORM COMPILER [FLAG...] [COMMAND step...])
function(trinity_preload platform compiler)
  file(MAKE_DIRECTORY ${folder}/${platform})
  add_custom_command(OUTPUT ${folder}/${platform}/${name}
    DEPENDS preload.c ${PROJECT_SOURCE_DIR}/ioctl/carrier.h
    COMMAND ${compiler} -O2 -Wall -Wextra $<$<BOOL:${TRINITY_WERROR}>:-Werror> -s -shared -fPIC
            -ffreestanding -fno-stack-protector -nostdlib -Wl,--hash-style=both,-z,norelro
            -I${PROJECT_SOURCE_DIR} -DTRINITY_PRELOAD_NAME="${name}"
            ${CMAKE_CURRENT_SOURCE_DIR}/preload.c -o ${folder}/${platform}/${name} ${ARGN}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(triv2-preload-${platform} DEPENDS ${folder}/${platform}/${name})
  add_dependencies(triv2-preload triv2-preload-${platform})
endfunction()

find_program(TRINITY_ARM64_COMPILER aarch64-linux-gnu-gcc)
if(TRINITY_ARM64_COMPILER)
  trinity_preload(aarch64 ${TRINITY_ARM64_COMPILER})
endif()

# It has no floats, so one build serves armhf and armel. But each one's loader refuses a file whose
# header names the other's calling convention, and the linker always names one: in byte 37.
find_program(TRINITY_ARM32_COMPILER NAMES arm-linux-gnueabihf-gcc arm-linux-gnueabi-gcc)
if(TRINITY_ARM32_COMPILER)
  trinity_preload(v7l ${TRINITY_ARM32_COMPILER} -marm -march=armv5te -mfloat-abi=soft
    COMMAND dd if=/dev/zero of=${folder}/v7l/${name} bs=1 seek=37 count=1 conv=notrunc status=none)
  foreach(platform v5l v6l v8l)
    file(CREATE_LINK v7l ${folder}/${platform} SYMBOLIC)
  endforeach()
endif()

# This is never built. It gives the linter the file's flags.
add_library(preload_for_lint OBJECT EXCLUDE_FROM_ALL preload.c)
target_include_directories(preload_for_lint PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(preload_for_lint PRIVATE TRINITY_PRELOAD_NAME="${name}")

install(DIRECTORY ${folder} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/trinity-cuse)
