// The elements that Matroska and WebM files are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace voxport {

struct EbmlElement {
  static constexpr size_t kMaxHeaderBytes = 12;
  static constexpr uint32_t kSegment = 0x1853'8067;
  static constexpr uint32_t kCluster = 0x1F43'B675;

  // Nothing unless `bytes` start with a whole header.
  static std::optional<EbmlElement> parse(std::string_view bytes);

  uint32_t id = 0;
  size_t header_bytes = 0;
  std::optional<uint64_t> size;  // Of its content. A program that writes to a pipe may not know it.
};

// Of up to eight bytes.
uint64_t big_endian(std::string_view bytes);

}  // namespace voxport
