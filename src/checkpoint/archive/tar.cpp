#include "checkpoint/archive/tar.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "checkpoint/archive/inflate.h"

namespace voxport {
namespace {

constexpr uint64_t kBlock = 512;
constexpr size_t kMaxHeaders = 100'000;
constexpr size_t kMaxPathBytes = 4096;

std::string_view until_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

// Octal, or big-endian base 256 if the first bit is set.
std::optional<uint64_t> number_in(std::string_view field) {
  uint64_t number = 0;
  if (field[0] == '\x80') {
    for (const char byte : field.substr(1)) {
      if (number > UINT64_MAX >> 8U) return std::nullopt;
      number = (number << 8U) | static_cast<uint8_t>(byte);
    }
    return number;
  }
  const std::string digits(trim(until_zero(field)));
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, 8);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

bool is_header(std::string_view block) {
  // The checksum counts its own field as spaces.
  uint64_t sum = 0;
  for (size_t i = 0; i < kBlock; ++i) sum += i >= 148 && i < 156 ? ' ' : static_cast<uint8_t>(block[i]);
  return number_in(block.substr(148, 8)) == sum;
}

// What extended headers say about the next member.
struct Overrides {
  std::optional<std::string_view> path;
  std::optional<std::string_view> link;
  std::optional<uint64_t> size;
};

// Records of the form "<length> <key>=<value>\n".
void read_pax(std::string_view records, Overrides& next) {
  while (!records.empty()) {
    const size_t space = records.find(' ');
    const size_t equals = records.find('=');
    const auto length = static_cast<size_t>(parse_integer(records.substr(0, space)).value_or(0));
    require(space < equals && equals < length && equals + 1 < length && length <= records.size(),
            "an extended tar header is corrupt");
    const std::string_view key = records.substr(space + 1, equals - space - 1);
    const std::string_view value = records.substr(equals + 1, length - equals - 2);
    if (key == "path") next.path = value;
    if (key == "linkpath") next.link = value;
    if (key == "size") next.size = parse_integer(value).value_or(-1);
    require(!key.starts_with("GNU.sparse"), "it has sparse members, which are not supported; unpack it with tar");
    records.remove_prefix(length);
  }
}

std::string plain_path(std::string_view path) {
  require(path.size() <= kMaxPathBytes, "a member's name is longer than the limit of {} bytes", kMaxPathBytes);
  while (path.starts_with("./")) path.remove_prefix(2);
  return std::string(path);
}

std::string path_in(std::string_view header) {
  const std::string_view name = until_zero(header.substr(0, 100));
  const bool is_posix = until_zero(header.substr(257, 6)) == "ustar";
  const std::string_view prefix = is_posix ? until_zero(header.substr(345, 155)) : "";
  return prefix.empty() ? std::string(name) : fmt("{}/{}", prefix, name);
}

void add_member(TarMembers& members, std::string_view header, const Overrides& overrides, const Bytes& content) {
  const char type = header[156];
  const std::string path = plain_path(overrides.path.value_or(path_in(header)));
  require(type != 'S', "it has sparse members, which are not supported; unpack it with tar");
  if (!stays_inside(path) || path.ends_with('/')) return;
  if (type == '0' || type == '\0' || type == '7') members[path] = content;
  if (type == '1') {
    const auto linked = members.find(plain_path(overrides.link.value_or(until_zero(header.substr(157, 100)))));
    if (linked != members.end()) members[path] = linked->second;
  }
}

TarMembers index_plain(const Bytes& file) {
  require(is_tar(file), "it holds no tar archive; if it is a compressed file of weights, unpack it first");
  TarMembers members;
  Overrides next;
  uint64_t at = 0;
  for (size_t count = 0; at < file.size(); ++count) {
    require(count < kMaxHeaders, "it has more members than the limit of {}", kMaxHeaders);
    const std::string_view header = file.slice(at, kBlock).view();
    if (header.find_first_not_of('\0') == std::string_view::npos) return members;
    const char type = header[156];
    const bool is_extension = std::string_view("xgLK").find(type) != std::string_view::npos;
    const std::optional<uint64_t> size = next.size && !is_extension ? next.size : number_in(header.substr(124, 12));
    if (!size || !is_header(header)) fail("there is no tar header at byte {}; the file is corrupt", at);
    at += kBlock;
    if (*size > file.size() - at) {
      fail("{} has {} of its {} bytes; the file is truncated: download or copy it again", path_in(header),
           file.size() - at, *size);
    }
    const Bytes content = file.slice(at, *size);
    if (type == 'x') read_pax(content.view(), next);
    if (type == 'L') next.path = until_zero(content.view());
    if (type == 'K') next.link = until_zero(content.view());
    if (!is_extension) add_member(members, header, std::exchange(next, {}), content);
    at += (*size + kBlock - 1) / kBlock * kBlock;
  }
  fail("the tar archive has no end; the file is truncated: download or copy it again");
}

}  // namespace

bool is_tar(const Bytes& file) { return file.size() >= kBlock && is_header(file.view()); }

TarMembers index_tar(const Bytes& file, Monitor& monitor) {
  return index_plain(is_gzip(file) ? gunzip(file, monitor) : file);
}

bool stays_inside(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  return !parts.empty() && !parts.front().empty() && std::ranges::find(parts, "..") == parts.end() &&
         path.find('\0') == std::string_view::npos;
}

}  // namespace voxport
