#include "audio/decode/ebml.h"

#include <bit>

namespace voxport {
namespace {

// A number's leading zeros count the bytes that follow its first. Empty if it is too long or cut off.
std::string_view number_at(std::string_view bytes, size_t max_length) {
  if (bytes.empty()) return {};
  const size_t length = std::countl_zero(static_cast<uint8_t>(bytes[0])) + 1;
  return length <= max_length && length <= bytes.size() ? bytes.substr(0, length) : std::string_view();
}

}  // namespace

uint64_t big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<uint8_t>(byte);
  return number;
}

std::optional<EbmlElement> EbmlElement::parse(std::string_view bytes) {
  const std::string_view id = number_at(bytes, 4);
  const std::string_view size = number_at(bytes.substr(id.size()), 8);
  if (id.empty() || size.empty()) return std::nullopt;
  EbmlElement element{static_cast<uint32_t>(big_endian(id)), id.size() + size.size()};
  const uint64_t unknown = (uint64_t{1} << (7 * size.size())) - 1;
  if (const uint64_t value = big_endian(size) & unknown; value != unknown) element.size = value;
  return element;
}

}  // namespace voxport
