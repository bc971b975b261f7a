#include "cli/console.h"

#include <chrono>
#include <cmath>
#include <indicators/progress_bar.hpp>
#include <sstream>
#include <tuple>

#include "base/os/signals.h"
#include "base/os/standard_streams.h"
#include "cli/spelling.h"
#include "cli/time_left.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {
namespace {

constexpr std::string_view kEraseLine = "\r\x1B[K";
constexpr std::chrono::milliseconds kRedrawEvery{200};

// A failure there has nowhere to be reported.
void write_to_stderr(std::string_view text) { std::ignore = write_to(StandardStream::error, text); }

std::string amount(double count, Monitor::Unit unit) {
  count = std::max(count, 0.0);
  if (unit == Monitor::Unit::seconds) return format_duration(count);
  const auto whole = static_cast<uint64_t>(count);
  return unit == Monitor::Unit::bytes ? format_bytes(whole) : std::to_string(whole);
}

}  // namespace

std::string printable(std::string_view message) {
  std::string text(message);
  std::ranges::replace_if(text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return text;
}

class Console::Bar {
 public:
  Bar(std::string_view task, double done) : task_(task), time_left_(started_, done) {}

  // Less than before means that the task has begun again.
  bool goes_on_with(std::string_view task, double done) const { return task == task_ && done >= done_; }

  void update(double done, double total, Unit unit) {
    done_ = done;
    total_ = total;
    unit_ = unit;
    time_left_.report(std::chrono::steady_clock::now(), done);
  }

  void draw() {
    const auto now = std::chrono::steady_clock::now();
    if (now - started_ < kRedrawEvery) return;  // So quick tasks do not flicker.
    std::string line = amount(done_, unit_);
    if (total_ > 0) {
      line += fmt("/{}", amount(total_, unit_));
      const std::optional<TimeLeft::Seconds> left = time_left_.until(total_, now);
      if (left) line += fmt(", {} left", amount(std::ceil(left->count()), Unit::seconds));
      bar_.set_option(indicators::option::PostfixText(line));
      bar_.set_progress(std::min(static_cast<size_t>(done_ / total_ * kSteps), kSteps - 1));
      line = trim(std::exchange(drawing_, {}).str());
    }
    // With wrapping off, a narrow terminal cuts the line and does not scroll.
    write_to_stderr(fmt("{}\x1B[?7l{} {}\x1B[?7h", kEraseLine, printable(task_), printable(line)));
  }

 private:
  static constexpr size_t kSteps = 10'000;

  std::string task_;
  double done_ = 0;
  double total_ = 0;
  Unit unit_ = Unit::items;
  TimeLeft::Time started_ = std::chrono::steady_clock::now();
  TimeLeft time_left_;
  std::ostringstream drawing_;
  indicators::ProgressBar bar_{indicators::option::BarWidth(24), indicators::option::MaxProgress(kSteps),
                               indicators::option::ShowPercentage(true), indicators::option::Stream(drawing_)};
};

Console::Console() : shows_bars_(is_ansi_terminal(StandardStream::error)) {
  occupy_closed_streams();
  take_over_signals();
  if (shows_bars_) painter_ = std::thread([this] { paint_until_closed(); });
}

Console::~Console() {
  closed_.release();
  if (painter_.joinable()) painter_.join();
  erase_bar();
}

// On a thread of its own, since a task may report nothing for as long as a batch takes.
void Console::paint_until_closed() {
  while (!closed_.try_acquire_for(kRedrawEvery)) {
    const std::scoped_lock lock(mutex_);
    if (bar_) bar_->draw();
  }
}

void Console::erase_bar() {
  if (bar_) write_to_stderr(kEraseLine);
}

void Console::print(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  const std::error_code failure = write_to(StandardStream::output, text);
  if (failure == std::errc::broken_pipe) throw ReaderGone();
  if (failure) fail("cannot write to standard output: {}", failure.message());
}

void Console::error(std::string_view message) {
  had_errors_ = true;
  progress("", 1, 1, Unit::items);  // A task that failed never reports its end.
  note(fmt("voxport: {}", message));
}

void Console::note(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  write_to_stderr(printable(with_flags(message)) + '\n');
}

void Console::progress(std::string_view task, double done, double total, Unit unit) {
  if (!shows_bars_) return;
  const std::scoped_lock lock(mutex_);
  if (total > 0 && done >= total) {
    erase_bar();
    bar_.reset();
    return;
  }
  if (!bar_ || !bar_->goes_on_with(task, done)) bar_ = std::make_unique<Bar>(task, done);
  bar_->update(done, total, unit);
}

bool Console::cancelled() const { return got_stop_signal(); }

}  // namespace voxport
