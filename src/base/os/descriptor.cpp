#include "base/os/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/error.h"

namespace voxport {

Descriptor Descriptor::open(const fs::path& file, int flags) {
  const int number = ::open(file.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) fail_with_errno(fmt("cannot {} {}", (flags & O_CREAT) != 0 ? "write" : "open", file));
  return Descriptor(number);
}

Descriptor Descriptor::holding(std::string_view content) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  const bool written = file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
                       std::fflush(file.get()) == 0 && lseek(fileno(file.get()), 0, SEEK_SET) == 0;
  const int number = written ? fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, 0) : -1;
  if (number < 0) fail_with_errno("cannot write a temporary file");
  return Descriptor(number);
}

std::string Descriptor::read_all(size_t limit) const {
  std::string content;
  std::array<char, 65536> buffer{};
  // A signal ends the wait on a silent pipe.
  while (const ssize_t count = ::read(number_, buffer.data(), buffer.size())) {
    if (count < 0) fail_with_errno("cannot read it");
    content.append(buffer.data(), count);
    if (content.size() > limit) fail("it is over the limit of {}", format_bytes(limit));
  }
  return content;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace voxport
