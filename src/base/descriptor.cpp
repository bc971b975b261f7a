#include "base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace voxport {

Descriptor Descriptor::open(const fs::path& file, int flags) {
  const int number = ::open(file.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) fail_with_errno(fmt("cannot {} {}", (flags & O_CREAT) != 0 ? "write" : "open", file));
  return Descriptor(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace voxport
