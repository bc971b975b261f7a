// What the jobs over many files share. A file that fails is reported, and the others go on.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/monitor.h"

namespace voxport {

class JobMonitor : public Monitor {
 public:
  // A result that has no file. Throws if it cannot be delivered.
  virtual void print(std::string_view text) = 0;
  // Why one file failed.
  virtual void error(std::string_view message) = 0;
};

struct JobReport {
  size_t inputs = 0;
  size_t skipped = 0;               // Finished by an earlier run.
  std::vector<std::string> failed;  // The inputs' names.
};

// Returns whether `action` worked. A failure is reported, but a usage error or a cancellation is thrown on.
bool attempt(JobMonitor& monitor, const std::function<void()>& action);

}  // namespace voxport
