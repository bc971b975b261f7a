// The process's standard streams and signals. Results go to stdout; notes, errors and bars to stderr.
#pragma once

#include <memory>
#include <mutex>
#include <semaphore>
#include <string_view>
#include <thread>

#include "pipeline/jobs/job.h"

namespace voxport {

// Whoever was reading the results has stopped, as `head` does.
class ReaderGone : public Error {
 public:
  ReaderGone() : Error(ErrorKind::cancelled, "standard output was closed") {}
};

// Without control characters: names from files and servers must not be able to drive the terminal.
std::string printable(std::string_view message);

// A process has one. It turns Ctrl-C and SIGTERM into cancellation, so that unfinished files are cleaned up.
class Console final : public JobMonitor {
 public:
  Console();
  ~Console() override;

  // Throws if the text cannot be written.
  void print(std::string_view text) override;
  void error(std::string_view message) override;
  bool had_errors() const { return had_errors_; }

  void note(std::string_view message) override;
  void progress(std::string_view task, double done, double total, Unit unit) override;
  bool cancelled() const override;

 private:
  class Bar;

  void erase_bar();
  void paint_until_closed();

  std::mutex mutex_;
  bool shows_bars_;
  bool had_errors_ = false;
  std::unique_ptr<Bar> bar_;
  std::binary_semaphore closed_{0};
  std::thread painter_;
};

}  // namespace voxport
