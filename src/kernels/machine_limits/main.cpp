// machine_limits THREADS: prints, as JSON, how many int8 operations and how many bytes of memory this machine gets
// through in a second, and which instruction set it uses. Benchmarks state speeds as shares of these.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/machine_limits/main.cpp"
#include <hwy/foreach_target.h>

#include "kernels/amx.h"
#include "kernels/linear/linear_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace voxport::kernels::HWY_NAMESPACE {
namespace {

// The linear kernel's products with nothing around them: no loads, scales or widening. Returns the operations done.
#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX3_SPR
double multiply_in_registers() {
  constexpr int64_t kRepeats = 2'000'000;
  const Amx amx;
  std::array<uint8_t, Amx::kRows * Amx::kRowBytes> operand;
  std::iota(operand.begin(), operand.end(), 0);
  Amx::load<4>(operand);
  Amx::load<5>(operand);
  for (int64_t repeat = 0; repeat < kRepeats; ++repeat) {
    Amx::add_product<0, 4, 5>();
    Amx::add_product<1, 4, 5>();
  }
  return 2.0 * kRepeats * 2 * Amx::kRows * sizeof(operand);
}
#else
double multiply_in_registers() {
  constexpr int64_t kRepeats = 10'000'000;
  constexpr int64_t kSums = 12;
  const Bytes weights = hn::Iota(kU8, 1);
  Sum sums[kSums];
#pragma GCC unroll 12
  for (int64_t i = 0; i < kSums; ++i) sums[i] = hn::Iota(hn::DFromV<Sum>(), i);
  Ints step = hn::Iota(kI32, 1);
  for (int64_t repeat = 0; repeat < kRepeats; ++repeat) {
#pragma GCC unroll 12
    for (int64_t i = 0; i < kSums; ++i) {  // NOLINT(modernize-loop-convert): GCC would keep the sums in memory.
                                           // The compiler must not know that the products are all alike.
#if HWY_ARCH_X86
      asm volatile("" : "+v"(step.raw));
#elif HWY_ARCH_ARM
      asm volatile("" : "+w"(step.raw));
#endif
      sums[i] = multiply_add(weights, step, sums[i]);
      keep_in_register(sums[i]);
    }
  }
#pragma GCC unroll 12
  for (int64_t i = 1; i < kSums; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  hwy::PreventElision(hn::GetLane(sums[0]));
  return 2.0 * kRepeats * kSums * sizeof(Bytes);
}
#endif

}  // namespace
}  // namespace voxport::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxport::kernels {
namespace {

HWY_EXPORT(multiply_in_registers);

// Touches each cache line, in several runs side by side, which memory serves fastest. Returns the bytes that moved.
double read_memory(std::span<const char> memory) {
  constexpr size_t kRuns = 6;
  constexpr size_t kLine = 64;
  const size_t run = memory.size() / kRuns / kLine * kLine;
  int sum = 0;
  for (size_t offset = 0; offset < run; offset += kLine) {
#pragma GCC unroll 6
    for (size_t start = 0; start < kRuns; ++start) sum += memory[(start * run) + offset];
  }
  hwy::PreventElision(sum);
  return static_cast<double>(run * kRuns);
}

// The best of several rounds, in each of which every thread does `work` and says how much that was.
double best_rate(int64_t threads, const std::function<double(int64_t thread)>& work) {
  constexpr int kRounds = 12;
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> amounts(threads);
    std::vector<std::thread> workers;
    workers.reserve(threads);
    const auto start = std::chrono::steady_clock::now();
    for (int64_t thread = 0; thread < threads; ++thread)
      workers.emplace_back([&, thread] { amounts[thread] = work(thread); });
    for (std::thread& worker : workers) worker.join();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, std::accumulate(amounts.begin(), amounts.end(), 0.0) / seconds.count());
  }
  return best;
}

void print_limits(int64_t threads) {
  const double operations =
      best_rate(threads, [](int64_t) { return dispatched(HWY_DISPATCH_TABLE(multiply_in_registers), UsesAmx::yes)(); });
  // Far more than any cache holds.
  const std::vector<char> memory(size_t{768} << 20U, 1);
  const size_t share = memory.size() / threads;
  const double bytes =
      best_rate(threads, [&](int64_t thread) { return read_memory(std::span(memory).subspan(thread * share, share)); });
  std::printf("{\"int8_operations_per_second\": %.4g, \"bytes_per_second\": %.4g, \"target\": \"%s\"}\n", operations,
              bytes, std::string(instruction_set_name(usable_targets().front())).c_str());
}

}  // namespace
}  // namespace voxport::kernels

int main(int argc, char** argv) {
  constexpr int64_t kMostThreads = 1024;
  const int64_t threads = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (threads < 1 || threads > kMostThreads) {
    std::fputs("usage: machine_limits THREADS (from 1 to 1024)\n", stderr);
    return 2;
  }
  voxport::kernels::print_limits(threads);
}
#endif
