// What libFuzzer calls. The program is run as `fuzzer --target=NAME --seconds=N [LIBFUZZER'S FLAGS] CORPUS|FILE`, and
// `--seeds=FOLDER` first writes the target's seeds there. Times are CPU time, so a busy machine changes no result.
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>

#include "base/error.h"
#include "fuzz/mutate.h"
#include "fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace voxport::fuzz {
namespace {

constexpr int kSecondsForOneInput = 10;

const Target* chosen = nullptr;
double seconds = 0;

void mutate_bytes(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + std::min<size_t>(16 + size, 1000));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  std::map<std::string_view, std::string_view> flags;
  for (const std::string_view word : std::span(*arguments, *count)) {
    flags[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  const auto found = std::ranges::find(targets(), flags["--target"], &Target::name);
  require(found != targets().end(), "there is no target named '{}'", flags["--target"]);
  chosen = &*found;
  seconds = parse_number(flags["--seconds"]).value_or(60);
  if (flags.contains("--seeds")) {
    for (const auto& [name, files] : chosen->seeds()) write_folder(flags["--seeds"], {{name, pack(files)}});
  }
  std::signal(SIGPROF, [](int) { std::abort(); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const itimerval limit{.it_value = {.tv_sec = kSecondsForOneInput}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  run(*chosen, {reinterpret_cast<const char*>(data), size});
  const itimerval none{};
  setitimer(ITIMER_PROF, &none, nullptr);
  // libFuzzer takes this signal as a request to print its figures and end.
  if (static_cast<double>(std::clock()) > seconds * CLOCKS_PER_SEC) std::raise(SIGUSR1);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  Files files = unpack({reinterpret_cast<const char*>(data), size});
  mutate(files, random, mutate_bytes);
  const std::string input = pack(files);
  // Now and then the names of files change too.
  if (files.empty() || input.size() > max_size || random() % 20 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(input, data);
  return input.size();
}

}  // namespace voxport::fuzz
// NOLINTEND(readability-identifier-naming)
