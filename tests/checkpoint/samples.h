// The files of tests/reference/make_checkpoints.py, and writers for those that no package would make.
#pragma once

#include "checkpoint/checkpoint.h"
#include "support/support.h"

namespace voxport {

inline fs::path sample(const fs::path& name) { return fixture("checkpoints") / name; }
inline std::string content_of(const fs::path& name) { return std::string(Bytes::map(sample(name)).view()); }

inline Checkpoint open_quietly(const fs::path& path, const std::optional<fs::path>& base = {}) {
  Monitor silent;
  return Checkpoint::open(path, base, silent);
}

inline std::string opening_error(const fs::path& path) {
  return error_of([&] { open_quietly(path); });
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

inline std::string safetensors_file(std::string_view header, size_t data_size) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size).append(header).append(data_size, '\0');
}

// A legacy PyTorch file without storages around the instructions of one pickle.
inline std::string legacy_file(std::string_view instructions) {
  return fmt("\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.M\xE9\x03.}}.{}.].", instructions);
}

// One member, with its size in base 256 as those of 8 GB and more have it.
inline std::string tar_member(std::string_view name, std::string_view content) {
  std::string header(512, '\0');
  header.replace(0, name.size(), name);
  header[124] = '\x80';
  for (size_t i = 0; i < 8; ++i) header[135 - i] = static_cast<char>(content.size() >> (8 * i));
  unsigned sum = 8 * ' ';
  for (const char byte : header) sum += static_cast<uint8_t>(byte);
  header.replace(148, 6, fmt("{:06o}", sum));
  return header.append(content).append((512 - (content.size() % 512)) % 512, '\0');
}

inline std::string tar_end() { return repeated(std::string_view("\0", 1), 1024); }

}  // namespace voxport
