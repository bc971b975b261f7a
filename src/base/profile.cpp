#include "base/profile.h"

#include <atomic>
#include <mutex>
#include <utility>

namespace voxport {
namespace {

using Clock = std::chrono::steady_clock;

struct Recorder {
  std::atomic<bool> started = false;
  std::mutex mutex;
  Clock::time_point start;
  std::map<std::string, StageProfile> stages;
};

Recorder& recorder() {
  static Recorder instance;
  return instance;
}

ProfiledStage*& innermost_stage() {
  thread_local ProfiledStage* stage = nullptr;
  return stage;
}

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

void add(Timing& total, Timing more) {
  total.calls += more.calls;
  total.seconds += more.seconds;
}

}  // namespace

void start_profile() {
  const std::scoped_lock lock(recorder().mutex);
  if (!recorder().started.exchange(true)) recorder().start = Clock::now();
}

bool is_profiling() { return recorder().started; }

Profile profile_so_far() {
  const std::scoped_lock lock(recorder().mutex);
  return {.seconds = is_profiling() ? seconds_since(recorder().start) : 0, .stages = recorder().stages};
}

void add_to_profile(std::string_view stage, std::string_view operation, Timing timing) {
  const std::scoped_lock lock(recorder().mutex);
  add(recorder().stages[std::string(stage)].operations[std::string(operation)], timing);
}

ProfiledStage::ProfiledStage(std::string_view name) {
  if (!is_profiling()) return;
  const std::scoped_lock lock(recorder().mutex);
  total_ = &recorder().stages[std::string(name)].own;
  outer_ = std::exchange(innermost_stage(), this);
  start_ = Clock::now();
}

ProfiledStage::~ProfiledStage() {
  if (total_ == nullptr) return;
  const double seconds = seconds_since(start_);
  innermost_stage() = outer_;
  if (outer_ != nullptr) outer_->inner_seconds_ += seconds;
  const std::scoped_lock lock(recorder().mutex);
  add(*total_, {.calls = 1, .seconds = seconds - inner_seconds_});
}

}  // namespace voxport
