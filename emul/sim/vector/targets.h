// The instruction sets for which Highway compiles the vector kernels. This comes before its
// headers.
#pragma once

#ifdef __aarch64__

// Every arm64 processor has NEON, so there is nothing to choose at run time.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC

#define TRINITY_HAS_VECTOR_KERNELS 1

#else

#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C

#define TRINITY_HAS_VECTOR_KERNELS (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4)

#endif
