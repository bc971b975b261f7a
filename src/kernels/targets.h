// The SIMD targets that kernels are compiled for; include it before Highway. What is left is SSE2, AVX2, and AVX-512
// with VNNI or with AMX too on x86, and three kinds of NEON on Arm. The others would only add compile time, or have
// vectors of unknown size, which cannot be kept in arrays.
//
// Highway tells Arm's CPUs apart by AES and bf16, which leaves a Raspberry Pi 5 without its dot product. So here its
// targets stand for the products of bytes, which dispatch.cpp asks for:
//   HWY_NEON_WITHOUT_AES  none     Raspberry Pi 3 and 4
//   HWY_NEON              dotprod  Raspberry Pi 5, Graviton 2, Apple's M1
//   HWY_NEON_BF16         i8mm     Graviton 3, Apple's M2, and later ones
#pragma once

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_ZEN4 | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)
