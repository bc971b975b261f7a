// What the tests of every layer share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/monitor.h"
#include "base/tensor.h"

namespace voxport {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

// A path in the checkout.
fs::path source_path(const fs::path& relative);
// A folder in tests/fixtures, or in VOXPORT_FIXTURES if that has one of this name.
fs::path fixture(const std::string& name);
// The folder of real recordings beside the checkout, which most machines lack.
std::optional<fs::path> speech_folder();

// The message of the Error that `action` throws; fails the test if it throws none.
std::string error_of(const std::function<void()>& action);

// Only a test that fails waits this long.
constexpr std::chrono::seconds kPatience(60);
// Waits for another thread or process to make it true.
bool eventually(const std::function<bool()>& condition);

Tensor random_tensor(const Sizes& sizes, unsigned seed, float deviation = 1);
// The largest difference as a fraction of the largest expected value; infinite for another shape or a NaN.
double relative_difference(const Tensor& actual, const Tensor& expected);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  // Returns the new file's path.
  fs::path write(const fs::path& name, std::string_view content) const;

 private:
  fs::path path_;
};

// Sets or unsets an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

struct RecordingMonitor : Monitor {
  void note(std::string_view message) override { notes.emplace_back(message); }
  bool cancelled() const override { return cancel; }

  std::vector<std::string> notes;
  bool cancel = false;
};

}  // namespace voxport
