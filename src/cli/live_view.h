// Shows live events on stdout: to a terminal as text whose tentative end changes in place, and else as JSON Lines.
#pragma once

#include "cli/console.h"
#include "pipeline/live/events.h"

namespace voxport {

// As a job's monitor, it prints no transcript, since the events have shown it.
class LiveView final : public JobMonitor {
 public:
  explicit LiveView(Console& console);

  void show(const LiveEvent& event);

  void print(std::string_view /*text*/) override {}
  void error(std::string_view message) override;
  void note(std::string_view message) override;
  bool cancelled() const override { return console_->cancelled(); }

 private:
  // With the lines that `committed` fills.
  std::string drawing(std::string_view committed, std::string_view tentative);
  void erase_line();

  Console* console_;
  bool is_terminal_;
  std::string line_;  // The committed words of the last line.
};

}  // namespace voxport
