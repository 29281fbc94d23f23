// The instruction sets for which Highway compiles the vector kernels. This comes before its
// headers.
#pragma once

#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C

#define TRINITY_HAS_VECTOR_KERNELS (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4)
