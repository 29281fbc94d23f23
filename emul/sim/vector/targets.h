// The instruction sets for which Highway compiles a file. Define TRINITY_X86_TARGETS, and include
// this before Highway's headers.
#pragma once

#ifdef __aarch64__

// Every arm64 processor has NEON.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC

#define TRINITY_HAS_VECTOR_KERNELS 1

#else

#define HWY_DISABLED_TARGETS (~(TRINITY_X86_TARGETS | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C
// Even those that the compiler's flags make needless, since the table of kernels names them all.
#define HWY_COMPILE_ALL_ATTAINABLE

#define TRINITY_HAS_VECTOR_KERNELS ((HWY_TARGET & TRINITY_X86_TARGETS) != 0)

#endif
