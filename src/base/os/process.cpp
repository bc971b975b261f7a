#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/os/network.h"
#include "base/os/polling.h"
#include "base/os/system.h"

#ifdef __APPLE__
#include <crt_externs.h>
#endif

namespace voxport {
namespace {

constexpr size_t kMaxLogLineBytes = 4096;

char** environment_block() {
#ifdef __APPLE__
  return *_NSGetEnviron();
#else
  return environ;
#endif
}

// The end to read, then the end to write. Other children inherit neither.
std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  if (pipe(ends.data()) != 0) fail_with_errno("cannot make a pipe");
  for (const int end : ends) close_on_exec(end);
#else
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
#endif
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Closes `stream` at its end.
size_t read_or_close(Descriptor& stream, std::span<char> into) {
  const ssize_t count = ::read(stream.get(), into.data(), into.size());
  if (count < 0 && errno != EINTR) fail_with_errno("cannot read from a child process");
  if (count == 0) stream = Descriptor();
  return count > 0 ? static_cast<size_t>(count) : 0;
}

}  // namespace

int process_id() { return getpid(); }

bool is_program(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

std::optional<fs::path> find_program(std::string_view name) {
  const std::string folders = environment("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    fs::path file = fs::path(folder) / name;
    if (!folder.empty() && is_program(file)) return file;
  }
  return std::nullopt;
}

Process::Process(const fs::path& program, std::vector<std::string> arguments, const Descriptor& input,
                 LineHandler on_log)
    : on_log_(std::move(on_log)) {
  // posix_spawn need not say so: under QEMU, the child only ends with status 127.
  require(is_program(program), "cannot run {}: there is no such program", program);
  auto [output, output_end] = make_pipe();
  auto [log, log_end] = make_pipe();
  output_ = std::move(output);
  log_ = std::move(log);

  std::string name = program.string();
  std::vector<char*> words{name.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  // In a host that has closed a standard stream, one of these may have its number. glibc 2.28 would then close it
  // for the child. A duplicate never has such a number.
  const std::array streams{duplicate(input.get()), duplicate(output_end.get()), duplicate(log_end.get())};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, streams.at(number).get(), number);
  }
  const int error = posix_spawn(&id_, program.c_str(), &actions, nullptr, words.data(), environment_block());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", program, std::generic_category().message(error));
}

Process::~Process() {
  if (id_ != 0) kill(id_, SIGKILL);
  reap();
}

size_t Process::read(std::span<char> into, const Monitor& monitor) {
  size_t filled = 0;
  while (filled < into.size() && output_) filled += poll_streams(into.subspan(filled), monitor);
  return filled;
}

std::optional<size_t> Process::read_available(std::span<char> into, const Monitor& monitor) {
  if (!output_) return std::nullopt;
  return poll_streams(into, monitor);
}

int Process::wait(const Monitor& monitor) {
  std::array<char, 4096> dropped{};
  while (output_ || log_) poll_streams(dropped, monitor);
  return reap();
}

size_t Process::poll_streams(std::span<char> into, const Monitor& monitor) {
  monitor.throw_if_cancelled();
  // Both at once: a child that is stuck writing to one would never write to the other.
  std::array<pollfd, 2> streams{{{.fd = log_.get(), .events = POLLIN}, {.fd = output_.get(), .events = POLLIN}}};
  if (poll(streams.data(), streams.size(), static_cast<int>(kCancelCheckInterval.count())) < 0 && errno != EINTR) {
    fail_with_errno("cannot wait for a child process");
  }
  if (streams[0].revents != 0) read_log();
  return streams[1].revents != 0 ? read_or_close(output_, into) : 0;
}

void Process::read_log() {
  std::array<char, 65536> bytes{};
  const size_t count = read_or_close(log_, bytes);
  for (const char byte : count > 0 ? std::string_view(bytes.data(), count) : std::string_view("\n")) {
    if (byte != '\n') {
      if (line_.size() < kMaxLogLineBytes) line_ += byte;
    } else if (!line_.empty()) {
      on_log_(std::exchange(line_, {}));
    }
  }
}

int Process::reap() {
  if (id_ == 0) return status_;
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

}  // namespace voxport
