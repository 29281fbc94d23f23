// Which instruction sets the host has. Highway can tell too, but from its shared library, which
// spends milliseconds on calibrating a timer in every process that loads it.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace trinity::sim {

#ifdef __x86_64__

inline bool HasSse4() { return __builtin_cpu_supports("sse4.2"); }

inline bool HasAvx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}

// Clang's __builtin_cpu_supports does not know this one before version 19.
inline bool HasAvxVnni() {
  unsigned features = 0;
  unsigned unused[3];
  __get_cpuid_count(7, 1, &features, &unused[0], &unused[1], &unused[2]);
  return HasAvx2() && (features & bit_AVXVNNI) != 0;
}

inline bool HasAvx512Vnni() {
  return HasAvx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}

#elif defined(__aarch64__)

inline bool HasNeonDotProduct() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }

#endif

}  // namespace trinity::sim
