// Intel's Advanced Matrix Extensions (AMX), for which Highway has no operations: eight tile registers of 16 rows of 64
// bytes. The kernels use AMX in Highway's target for Sapphire Rapids, and must be dispatched with UsesAmx::yes. The
// compilers' intrinsics take no register from a template and do not say what memory they touch, hence the assembly.
#pragma once

#include <array>
#include <cstdint>

namespace voxport::kernels {

#ifdef __x86_64__
// Sets the registers' sizes on this thread, and afterwards those that it had: other libraries set theirs only once.
class Amx {
 public:
  Amx() {
    asm volatile("sttilecfg %0" : "=m"(earlier_));
    configure(kWhole);
  }
  ~Amx() { configure(earlier_); }
  Amx(const Amx&) = delete;
  Amx& operator=(const Amx&) = delete;

  template <int kRegister, class Rows>
  static void load(const Rows& rows) {
    static_assert(sizeof(Rows) == kRows * kRowBytes);
    asm volatile("tileloadd (%1,%2), %%tmm%c0" : : "i"(kRegister), "r"(&rows), "r"(kRowBytes), "m"(rows));
  }

  // Rows that lie `stride` bytes apart, and may overlap.
  template <int kRegister>
  static void load(const uint8_t* first, int64_t stride) {
    asm volatile("tileloadd (%1,%2), %%tmm%c0" : : "i"(kRegister), "r"(first), "r"(stride) : "memory");
  }

  // For rows that are not read again soon. From the second-level cache, it is a fifth faster.
  template <int kRegister, class Rows>
  static void stream(const Rows& rows) {
    static_assert(sizeof(Rows) == kRows * kRowBytes);
    asm volatile("tileloaddt1 (%1,%2), %%tmm%c0" : : "i"(kRegister), "r"(&rows), "r"(kRowBytes), "m"(rows));
  }

  template <int kRegister, class Rows>
  static void store(Rows& rows) {
    static_assert(sizeof(Rows) == kRows * kRowBytes);
    asm volatile("tilestored %%tmm%c1, (%2,%3)" : "=m"(rows) : "i"(kRegister), "r"(&rows), "r"(kRowBytes));
  }

  template <int kRegister>
  static void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kRegister));
  }

  // A product of two tiles by two has its results in the first four registers.
  static void clear_four() {
    clear<0>();
    clear<1>();
    clear<2>();
    clear<3>();
  }

  template <class Rows>
  static void store_four(Rows (&tiles)[2][2]) {
    store<0>(tiles[0][0]);
    store<1>(tiles[0][1]);
    store<2>(tiles[1][0]);
    store<3>(tiles[1][1]);
  }

  // i32 [16, 16] += i8 [16, 64] times u8 [16 steps, 16, 4].
  template <int kResult, int kSigned, int kUnsigned>
  static void add_product() {
    asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kResult), "i"(kSigned), "i"(kUnsigned));
  }

  // The same with both signed.
  template <int kResult, int kLeft, int kRight>
  static void add_signed_product() {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kResult), "i"(kLeft), "i"(kRight));
  }

  // f32 [16, 16] += bf16 [16, 32] times bf16 [16 pairs, 16, 2].
  template <int kResult, int kLeft, int kRight>
  static void add_bf16_product() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kResult), "i"(kLeft), "i"(kRight));
  }

  static constexpr int64_t kRows = 16;
  static constexpr int64_t kRowBytes = 64;

 private:
  struct alignas(64) Configuration {
    uint8_t palette;  // 0 turns AMX off.
    std::array<uint8_t, 15> reserved;
    std::array<uint16_t, 16> row_bytes;
    std::array<uint8_t, 16> rows;
  };
  static constexpr Configuration kWhole{1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};

  static void configure(const Configuration& configuration) { asm volatile("ldtilecfg %0" : : "m"(configuration)); }

  Configuration earlier_{};
};
#endif

}  // namespace voxport::kernels
