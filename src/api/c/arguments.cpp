#include "api/c/arguments.h"

#include <algorithm>
#include <cstring>

namespace voxport::c {

size_t copy_known_fields(const void* given, void* known, size_t known_size, std::string_view name) {
  constexpr size_t kMostBytes = 4096;
  size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  // Every struct has a field besides its size, and grows by whole words. The size of a pointer is a common slip.
  if (size <= sizeof size || size > kMostBytes || size % sizeof size != 0) {
    fail_usage("the size of the {} is {}; set it to the struct's sizeof, which is {} in release {}", name, size,
               known_size, voxport_version());
  }
  const std::string_view bytes(static_cast<const char*>(given), size);
  if (bytes.find_first_not_of('\0', known_size) != std::string_view::npos) {
    fail_usage("the {} sets a field that release {} of the library does not have", name, voxport_version());
  }
  std::memcpy(known, given, std::min(size, known_size));
  return size;
}

fs::path required_path(const char* path, std::string_view name) {
  if (*required(path, name) == '\0') fail_usage("the argument '{}' is empty", name);
  return path;
}

std::vector<std::string> list_of(const char* const* list) {
  std::vector<std::string> texts;
  for (; list != nullptr && *list != nullptr; ++list) texts.emplace_back(*list);
  return texts;
}

int within(int64_t value, int least, int most, std::string_view name) {
  if (value < least || value > most) fail_usage("{} is {}; it must be from {} to {}", name, value, least, most);
  return static_cast<int>(value);
}

}  // namespace voxport::c
