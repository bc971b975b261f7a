#include "audio/decode/join_finder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "audio/decode/ebml.h"
#include "base/ascii.h"

namespace voxport {
namespace {

using namespace std::string_view_literals;
using Kind = JoinFinder::Section::Kind;

constexpr size_t kMaxSignatureBytes = 40;
constexpr uint8_t kMp3 = 1;
constexpr uint8_t kAac = 2;

// A question mark stands for any byte. Each is long enough never to come by chance.
constexpr std::string_view kOgg = "OggS\0\2"sv;
constexpr std::string_view kIso = "\0\0\0?ftyp"sv;
constexpr std::string_view kWave64 = "riff\x2E\x91\xCF\x11"sv;
constexpr std::array kTags{"ID3\3\0\0\0"sv, "ID3\4\0\0\0"sv};

const std::vector<std::string>& file_signatures() {
  static const std::vector<std::string> signatures = [] {
    constexpr std::array kFixed{"RIFF????WAVE"sv,
                                "RIFX????WAVE"sv,
                                "RF64????WAVE"sv,
                                "RIFF????AVI "sv,
                                "FORM????AIF"sv,
                                kWave64,
                                kIso,
                                "OggS\0\2\0\0\0\0\0\0\0\0"sv,
                                "fLaC?\0\0\x22"sv,
                                "\x1A\x45\xDF\xA3?\x42\x86"sv,
                                "\x1A\x45\xDF\xA3\1\0\0\0\0\0\0"sv,
                                "caff\0\1\0\0"sv,
                                ".snd\0\0\0"sv,
                                "#!AMR\n"sv,
                                "#!AMR-WB\n"sv,
                                "FLV\1?\0\0\0\x09"sv,
                                "\x30\x26\xB2\x75\x8E\x66\xCF\x11"sv};
    std::vector<std::string> all(kFixed.begin(), kFixed.end());
    // The frame in which an MP3 encoder leaves the length: a header, empty side information, and a name.
    for (const size_t zeros : {9, 17, 32}) {
      for (const char* name : {"Xing", "Info"}) all.push_back("\xFF???" + std::string(zeros, '\0') + name);
    }
    return all;
  }();
  return signatures;
}

// As far as both go.
bool agrees(std::string_view bytes, std::string_view pattern) {
  for (size_t index = 0; index < std::min(bytes.size(), pattern.size()); ++index) {
    if (pattern[index] != '?' && pattern[index] != bytes[index]) return false;
  }
  return true;
}

bool matches(std::string_view bytes, std::string_view pattern) {
  return bytes.size() >= pattern.size() && agrees(bytes, pattern);
}

bool starts_a_file(std::string_view bytes) {
  return std::ranges::any_of(file_signatures(), [&](std::string_view each) { return matches(bytes, each); });
}

// Where a file or a tag starts, or might once more bytes have come; else the end.
size_t find_signature(std::string_view bytes, bool tags, bool last) {
  // By their first byte, which is all that most places need.
  static const auto kByFirstByte = [] {
    std::array<std::vector<std::string_view>, 256> table;
    for (const std::string_view each : file_signatures()) table[static_cast<uint8_t>(each[0])].push_back(each);
    table['I'].assign(kTags.begin(), kTags.end());
    return table;
  }();
  for (size_t offset = 0; offset < bytes.size(); ++offset) {
    for (const std::string_view pattern : kByFirstByte[static_cast<uint8_t>(bytes[offset])]) {
      const std::string_view rest = bytes.substr(offset);
      if (agrees(rest, pattern) && (!last || rest.size() >= pattern.size()) && (tags || rest[0] != 'I')) return offset;
    }
  }
  return bytes.size();
}

// Eleven set bits, then a layer: AAC's frames name none.
uint8_t frame_kind(std::string_view bytes) {
  if (bytes.size() < 2 || bytes[0] != '\xFF') return 0;
  const auto second = static_cast<uint8_t>(bytes[1]);
  if ((second & 0xE0U) != 0xE0U) return 0;
  return (second & 0x06U) != 0 ? kMp3 : kAac;
}

// What lies past the end counts as zeros.
uint64_t little_endian(std::string_view bytes, size_t offset, size_t count) {
  uint64_t number = 0;
  if (offset < bytes.size()) std::memcpy(&number, &bytes[offset], std::min(count, bytes.size() - offset));
  return number;
}

// Samples hardly ever look like a chunk's name followed by a modest size.
bool starts_with_chunk(std::string_view bytes) {
  constexpr uint64_t kMaxMetadataBytes = 1U << 26U;
  const auto is_name = [](char each) { return is_ascii_letter_or_digit(each) || each == ' ' || each == '_'; };
  return bytes.size() >= 8 && std::ranges::all_of(bytes.substr(0, 4), is_name) &&
         little_endian(bytes, 4, 4) < kMaxMetadataBytes;
}

bool follows_samples(std::string_view bytes) {
  return starts_a_file(bytes) || starts_with_chunk(bytes) || id3_tag_bytes(bytes) > 0 || bytes.starts_with("APETAGEX");
}

}  // namespace

uint64_t id3_tag_bytes(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 10;
  if (bytes.size() < kHeaderBytes || !bytes.starts_with("ID3") || bytes[3] < 2 || bytes[3] > 4) return 0;
  uint64_t size = 0;
  for (const char byte : bytes.substr(6, 4)) size = (size << 7U) | (static_cast<uint8_t>(byte) & 0x7FU);
  return kHeaderBytes + size;
}

bool starts_with_mp3_frame(std::string_view bytes) { return frame_kind(bytes) == kMp3; }

bool starts_with_wav(std::string_view bytes) {
  return matches(bytes, "RIFF????WAVE") || matches(bytes, "RF64????WAVE");
}

JoinFinder::Section JoinFinder::next(std::string_view bytes, bool last) {
  last_ = last;
  const Section section = (this->*state_)(bytes);
  if (left_) *left_ -= std::min(*left_, section.bytes);
  return section;
}

JoinFinder::Section JoinFinder::go_to(State state, std::string_view bytes) {
  state_ = state;
  return (this->*state_)(bytes);
}

JoinFinder::Section JoinFinder::skip(uint64_t count, State then) {
  const bool fits = count > 0 && count <= left_.value_or(count);
  state_ = fits ? then : &JoinFinder::search;
  return {searched_, fits ? count : 1};
}

JoinFinder::Section JoinFinder::start(std::string_view bytes) {
  if (lacks(bytes, kMaxSignatureBytes)) return {Kind::wait};
  if (const uint64_t tag = id3_tag_bytes(bytes)) return {Kind::content, tag};
  frame_kind_ = frame_kind(bytes);
  if (frame_kind_ != 0) return skip(1, &JoinFinder::search);
  // Transport streams and the like need no help to be read through their joins.
  if (!starts_a_file(bytes) && !matches(bytes, kOgg)) return {Kind::content, std::numeric_limits<int64_t>::max()};
  wav_ = starts_with_wav(bytes);
  if (wav_) return skip(12, &JoinFinder::wav_chunk);
  if (bytes.starts_with("fLaC")) return skip(4, &JoinFinder::flac_block);
  if (bytes.starts_with("OggS")) return go_to(&JoinFinder::ogg_page, bytes);
  may_have_tags_ = false;
  if (matches(bytes, kIso)) return skip(big_endian(bytes.substr(0, 4)), &JoinFinder::iso_box);
  if (bytes[0] == '\x1A') return go_to(&JoinFinder::ebml_element, bytes);
  uint64_t size = 1;
  if (bytes.starts_with("RIFF")) size = 8 + little_endian(bytes, 4, 4);
  if (bytes.starts_with("FORM") || bytes.starts_with("RIFX")) size = 8 + big_endian(bytes.substr(4, 4));
  if (bytes.starts_with(kWave64)) size = little_endian(bytes, 16, 8);
  return skip(size, &JoinFinder::search);
}

JoinFinder::Section JoinFinder::wav_chunk(std::string_view bytes) {
  if (lacks(bytes, bytes.starts_with("data") ? 8 : 24)) return {Kind::wait};
  const uint64_t size = little_endian(bytes, 4, 4);
  if (bytes.starts_with("ds64")) wav_bytes_ = little_endian(bytes, 16, 8);
  if (!bytes.starts_with("data")) return skip(8 + size + (size % 2), &JoinFinder::wav_chunk);
  if (size != UINT32_MAX || wav_bytes_ == 0) wav_bytes_ = size;
  padded_ = wav_bytes_ % 2 != 0;
  return skip(8, &JoinFinder::wav_samples);
}

JoinFinder::Section JoinFinder::wav_samples(std::string_view bytes) {
  uint64_t count = wav_bytes_ - wav_bytes_seen_;
  if (count == 0) return go_to(&JoinFinder::wav_end, bytes);
  // A size that cannot be checked may be a placeholder.
  if (count > left_.value_or(0)) count = std::min<uint64_t>(count, find_signature(bytes, /*tags=*/false, last_));
  if (count == 0) return {starts_a_file(bytes) ? Kind::join : Kind::wait};
  wav_bytes_seen_ += count;
  return {Kind::content, count};
}

JoinFinder::Section JoinFinder::wav_end(std::string_view bytes) {
  // Less than this is padding, or an ID3v1 tag.
  constexpr size_t kFewestSampleBytes = 1024;
  if (lacks(bytes, kFewestSampleBytes)) return {Kind::wait};
  stale_ = !follows_samples(bytes) && !(padded_ && follows_samples(bytes.substr(1))) &&
           (bytes.size() >= kFewestSampleBytes || wav_bytes_ == 0);
  if (stale_) return go_to(&JoinFinder::search, bytes);
  searched_ = Kind::metadata;
  return go_to(&JoinFinder::trailer, bytes);
}

JoinFinder::Section JoinFinder::trailer(std::string_view bytes) {
  if (lacks(bytes, kMaxSignatureBytes)) return {Kind::wait};
  if (starts_a_file(bytes)) return {Kind::join};
  if (std::exchange(padded_, false) && !follows_samples(bytes)) return {Kind::metadata, 1};
  if (!starts_with_chunk(bytes)) return go_to(&JoinFinder::search, bytes);
  const uint64_t size = little_endian(bytes, 4, 4);
  padded_ = size % 2 != 0;
  return skip(8 + size, &JoinFinder::trailer);
}

JoinFinder::Section JoinFinder::flac_block(std::string_view bytes) {
  if (lacks(bytes, 4)) return {Kind::wait};
  const bool final_block = (static_cast<uint8_t>(bytes[0]) & 0x80U) != 0;
  return skip(4 + big_endian(bytes.substr(1, 3)), final_block ? &JoinFinder::search : &JoinFinder::flac_block);
}

// Each of a file's streams has a first page, and they all come before any other.
JoinFinder::Section JoinFinder::ogg_page(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 27;
  const size_t segments = little_endian(bytes, kHeaderBytes - 1, 1);
  if (lacks(bytes, kHeaderBytes + segments)) return {Kind::wait};
  if (!matches(bytes, kOgg)) return go_to(&JoinFinder::search, bytes);
  uint64_t size = kHeaderBytes + segments;
  for (size_t index = 0; index < segments; ++index) size += little_endian(bytes, kHeaderBytes + index, 1);
  return skip(size, &JoinFinder::ogg_page);
}

JoinFinder::Section JoinFinder::iso_box(std::string_view bytes) {
  if (lacks(bytes, kMaxSignatureBytes)) return {Kind::wait};
  if (starts_a_file(bytes)) return {Kind::join};
  if (bytes.size() < 16 || id3_tag_bytes(bytes) > 0) return go_to(&JoinFinder::search, bytes);
  const uint64_t size = big_endian(bytes.substr(0, 4));
  return skip(size == 1 ? big_endian(bytes.substr(8, 8)) : size, &JoinFinder::iso_box);
}

JoinFinder::Section JoinFinder::ebml_element(std::string_view bytes) {
  if (lacks(bytes, EbmlElement::kMaxHeaderBytes)) return {Kind::wait};
  const std::optional<EbmlElement> element = EbmlElement::parse(bytes);
  if (!element || element->id == EbmlElement::kCluster) return go_to(&JoinFinder::search, bytes);
  const uint64_t size = element->header_bytes + element->size.value_or(0);
  if (element->id != EbmlElement::kSegment) return skip(size, &JoinFinder::ebml_element);
  if (element->size && size <= left_.value_or(size)) return skip(size, &JoinFinder::search);
  return skip(element->header_bytes, &JoinFinder::ebml_element);
}

JoinFinder::Section JoinFinder::search(std::string_view bytes) {
  if (const size_t offset = find_signature(bytes, may_have_tags_, last_)) return {searched_, offset};
  if (starts_a_file(bytes)) return {Kind::join};
  if (const uint64_t tag = id3_tag_bytes(bytes)) {
    state_ = &JoinFinder::after_tag;
    return {Kind::metadata, tag};
  }
  return last_ ? Section{searched_, 1} : Section{Kind::wait};
}

// A broadcast has a tag every few seconds, and goes on after it.
JoinFinder::Section JoinFinder::after_tag(std::string_view bytes) {
  if (lacks(bytes, 2)) return {Kind::wait};
  if (frame_kind(bytes) != 0 && frame_kind(bytes) != frame_kind_) return {Kind::join};
  return go_to(&JoinFinder::search, bytes);
}

}  // namespace voxport
