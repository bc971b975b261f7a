// The SIMD targets that kernels are compiled for; include it before Highway. What is left is SSE2, AVX2, and AVX-512
// with VNNI or with AMX too on x86, and NEON with and without the dot product on Arm. The others would only add compile
// time, or have vectors of unknown size, which cannot be kept in arrays.
#pragma once

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_ZEN4 | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)
