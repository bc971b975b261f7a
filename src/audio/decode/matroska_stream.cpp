#include "audio/decode/matroska_stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "audio/decode/ebml.h"
#include "audio/ffmpeg.h"

namespace voxport {
namespace {

constexpr uint32_t kTracks = 0x1654'AE6B;
constexpr uint32_t kTrackEntry = 0xAE;
constexpr uint32_t kAudio = 0xE1;
constexpr uint32_t kBlockGroup = 0xA0;
// Those whose content is other elements that we need.
constexpr std::array kParents{EbmlElement::kSegment, EbmlElement::kCluster, kTracks, kTrackEntry, kAudio, kBlockGroup};

constexpr uint32_t kSamplingFrequency = 0xB5;
constexpr uint32_t kChannels = 0x9F;
constexpr uint32_t kClusterTimestamp = 0xE7;
constexpr uint32_t kSimpleBlock = 0xA3;
constexpr uint32_t kBlock = 0xA1;

constexpr uint64_t kMaxElementBytes = 1U << 28U;

int count_of(double number) { return number >= 1 && number <= INT32_MAX ? static_cast<int>(number) : 0; }

}  // namespace

bool MatroskaStream::read_header() {
  while (!ended_ && (rate_ == 0 || channels_ == 0)) read_element();
  return !ended_;
}

std::optional<Packet> MatroskaStream::next() {
  while (!ended_ && !packet_ && read_element()) {
  }
  return std::exchange(packet_, std::nullopt);
}

bool MatroskaStream::read_element() {
  if (!bytes_.ready(EbmlElement::kMaxHeaderBytes)) return false;
  const std::string_view start = bytes_.peek(EbmlElement::kMaxHeaderBytes);
  const std::optional<EbmlElement> element = EbmlElement::parse(start);
  ended_ = !element && start.size() < EbmlElement::kMaxHeaderBytes;
  if (ended_) return false;
  if (element && std::ranges::count(kParents, element->id) > 0) {
    bytes_.drop(element->header_bytes);
    return true;
  }
  if (!element || !element->size || *element->size > kMaxElementBytes) {
    fail("{} does not answer as ffmpeg does", find_ffmpeg());
  }

  const size_t size = element->header_bytes + *element->size;
  if (!bytes_.ready(size)) return false;
  const std::string_view content = bytes_.peek(size).substr(element->header_bytes);
  ended_ = content.size() < *element->size;
  if (ended_) return false;
  if (element->id == kSamplingFrequency) rate_ = count_of(std::bit_cast<double>(big_endian(content)));
  if (element->id == kChannels) channels_ = count_of(static_cast<double>(big_endian(content)));
  if (element->id == kClusterTimestamp)
    cluster_milliseconds_ = static_cast<int64_t>(big_endian(content) % (1ULL << 62U));
  if (element->id == kSimpleBlock || element->id == kBlock) read_block(content);
  bytes_.drop(size);
  return true;
}

// The track's number, the time within the cluster, flags, and the samples.
void MatroskaStream::read_block(std::string_view content) {
  constexpr size_t kHeaderBytes = 4;
  if (channels_ == 0 || content.size() < kHeaderBytes + (sizeof(float) * channels_)) return;
  const int64_t milliseconds = cluster_milliseconds_ + static_cast<int16_t>(big_endian(content.substr(1, 2)));
  const size_t frames = (content.size() - kHeaderBytes) / (sizeof(float) * channels_);
  packet_ = {static_cast<double>(milliseconds) / 1000, std::vector<float>(frames * channels_)};
  std::memcpy(packet_->samples.data(), &content[kHeaderBytes], packet_->samples.size() * sizeof(float));
}

}  // namespace voxport
