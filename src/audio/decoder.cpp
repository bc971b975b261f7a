#include "audio/decoder.h"

#include <unistd.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/pipe.h"

namespace voxport {
namespace {

std::string_view without_id3_tags(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 10;
  while (bytes.size() > kHeaderBytes && bytes.starts_with("ID3")) {
    size_t size = 0;
    for (const char byte : bytes.substr(6, 4)) size = (size << 7U) | (static_cast<uint8_t>(byte) & 0x7FU);
    bytes.remove_prefix(std::min(bytes.size(), kHeaderBytes + size));
  }
  return bytes;
}

// Eleven set bits, and a layer: AAC's frames start alike but name none.
bool starts_with_mpeg_frame(std::string_view bytes) {
  if (bytes.size() < 2 || bytes[0] != '\xFF') return false;
  const auto second = static_cast<uint8_t>(bytes[1]);
  return (second & 0xE0U) == 0xE0U && (second & 0x06U) != 0;
}

// Ogg files joined end to end, as stream recorders make them: the last page has another serial number.
bool is_chained_ogg(std::string_view bytes) {
  constexpr size_t kSerialOffset = 14;
  constexpr size_t kPageHeaderBytes = 27;
  constexpr size_t kMaxPageBytes = 65'307;
  if (!bytes.starts_with("OggS") || bytes.size() < kPageHeaderBytes) return false;
  const std::string_view tail = bytes.substr(bytes.size() - std::min(bytes.size(), kMaxPageBytes));
  const size_t page = tail.rfind("OggS", tail.size() - kPageHeaderBytes);
  return page != std::string_view::npos && tail.substr(page + kSerialOffset, 4) != bytes.substr(kSerialOffset, 4);
}

// MPEG frames inside, or more bytes than the header can count.
bool is_unusual_wav(std::string_view bytes) {
  if (!bytes.starts_with("RIFF") || bytes.size() < 22) return false;
  return bytes.size() > UINT32_MAX || (bytes.substr(12, 4) == "fmt " && bytes[20] == 0x55 && bytes[21] == 0);
}

std::unique_ptr<Decoder> open_with_library(const Descriptor& file) {
  const Bytes bytes = Bytes::map(file, "it");
  require(bytes.size() > 0, "the file is empty");
  // libsndfile would open each of these, but stop short of its end or let its MPEG decoder print.
  if (starts_with_mpeg_frame(without_id3_tags(bytes.view()))) return open_with_mpg123(file);
  if (is_chained_ogg(bytes.view()) || is_unusual_wav(bytes.view())) return nullptr;
  return open_with_sndfile(file);
}

}  // namespace

std::unique_ptr<Decoder> open_decoder(const Descriptor& input, const Monitor& monitor) {
  if (!is_regular_file(input)) return open_pipe(input, monitor);
  lseek(input.get(), 0, SEEK_SET);
  if (std::unique_ptr<Decoder> decoder = open_with_library(input)) return decoder;
  lseek(input.get(), 0, SEEK_SET);
  return open_with_ffmpeg(input, monitor);
}

}  // namespace voxport
