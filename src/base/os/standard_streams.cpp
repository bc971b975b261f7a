#include "base/os/standard_streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "base/os/polling.h"
#include "base/os/signals.h"
#include "base/os/system.h"

namespace voxport {
namespace {

constexpr int number_of(StandardStream stream) { return static_cast<int>(stream); }
static_assert(number_of(StandardStream::output) == STDOUT_FILENO && number_of(StandardStream::error) == STDERR_FILENO);

}  // namespace

Descriptor standard_input() { return duplicate(STDIN_FILENO); }

bool is_terminal(StandardStream stream) { return isatty(number_of(stream)) == 1; }

bool is_ansi_terminal(StandardStream stream) { return is_terminal(stream) && environment("TERM") != "dumb"; }

std::optional<int> terminal_width() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

std::error_code write_to(StandardStream stream, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t count = write(number_of(stream), text.data(), text.size()); count >= 0) {
      text.remove_prefix(count);
      continue;
    }
    // Another program that shares the stream may have made it non-blocking.
    const int code = errno;
    if ((code != EINTR && code != EAGAIN) || got_stop_signal()) return {code, std::generic_category()};
    becomes_writable(number_of(stream));
  }
  return {};
}

}  // namespace voxport
