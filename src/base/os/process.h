// Other programs: finding them, and reading what they write. No shell is ever involved.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/monitor.h"
#include "base/os/descriptor.h"

namespace voxport {

// Of this process.
int process_id();

bool is_program(const fs::path& file);
// The first of that name in the folders of PATH.
std::optional<fs::path> find_program(std::string_view name);

// A child process, which is killed if it is still running when this goes.
class Process {
 public:
  using LineHandler = std::function<void(std::string_view)>;

  // `input` becomes its standard input. `on_log` gets each line of its standard error, during read and wait.
  Process(const fs::path& program, std::vector<std::string> arguments, const Descriptor& input, LineHandler on_log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Fills `into` from its standard output, and returns the count, which is less only at the end.
  size_t read(std::span<char> into, const Monitor& monitor);
  // Waits a moment. Returns how many bytes came, which may be 0, or nothing at the end.
  std::optional<size_t> read_available(std::span<char> into, const Monitor& monitor);
  // Drops any further output. Returns the exit status, or 128 plus the number of the signal that ended it.
  int wait(const Monitor& monitor);

 private:
  // Waits a moment for either stream; returns how much of `into` was filled.
  size_t poll_streams(std::span<char> into, const Monitor& monitor);
  void read_log();
  int reap();

  int id_ = 0;  // 0 once reaped.
  int status_ = 0;
  Descriptor output_;
  Descriptor log_;
  std::string line_;
  LineHandler on_log_;
};

}  // namespace voxport
