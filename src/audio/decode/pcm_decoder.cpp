// Raw samples, and WAV files of plain numbers where libsndfile will not do: in a pipe, and past a stale header.

#include <algorithm>

#include "audio/decode/pcm.h"
#include "audio/decode/pipe_splitter.h"
#include "base/bytes.h"

namespace voxport {
namespace {

struct PcmHeader {
  PcmFormat format;
  int rate = 0;
  Layout layout;
  size_t size = 0;
  std::optional<uint64_t> data_bytes;
};

// Nothing for an encoding that is not plain numbers.
std::optional<PcmHeader> parse_format_chunk(const Bytes& chunk) {
  constexpr uint16_t kInteger = 1;
  constexpr uint16_t kFloating = 3;
  constexpr uint16_t kExtensible = 0xFFFE;
  if (chunk.size() < 16) return std::nullopt;
  auto tag = chunk.read<uint16_t>(0);
  const bool extended = tag == kExtensible && chunk.size() >= 26;
  if (extended) tag = chunk.read<uint16_t>(24);
  const size_t channels = chunk.read<uint16_t>(2);
  const size_t width = channels == 0 ? 0 : chunk.read<uint16_t>(12) / channels;
  const bool plain = tag == kInteger ? width >= 1 && width <= 8 : tag == kFloating && (width == 4 || width == 8);
  if (!plain) return std::nullopt;
  return PcmHeader{.format = {tag == kInteger ? PcmFormat::Kind::integer : PcmFormat::Kind::floating, width, channels},
                   .rate = chunk.read<int32_t>(4),
                   .layout = layout_of_mask(extended ? chunk.read<uint32_t>(20) : 0, static_cast<int>(channels))};
}

std::optional<PcmHeader> peek_wav_header(PipeBuffer& bytes) {
  constexpr size_t kMaxHeaderBytes = 1 << 20;
  if (!starts_with_wav(bytes.peek(12))) return std::nullopt;

  std::optional<PcmHeader> header;
  for (size_t offset = 12; bytes.peek(offset + 8).size() == offset + 8;) {
    const Bytes chunk{std::string(bytes.peek(offset + 8).substr(offset))};
    const auto size = chunk.read<uint32_t>(4);
    offset += 8;
    if (chunk.view().starts_with("data") && header) {
      header->size = offset;
      if (size > 0 && size < kLeastPlaceholderSize) header->data_bytes = size;
      return header;
    }
    if (offset + size > kMaxHeaderBytes) break;
    if (chunk.view().starts_with("fmt ")) {
      header = parse_format_chunk(Bytes(std::string(bytes.peek(offset + size).substr(offset))));
    }
    offset += size + (size % 2);
  }
  return std::nullopt;
}

// Reads to the end of its bytes.
class PcmDecoder final : public Decoder {
 public:
  PcmDecoder(PipeBuffer bytes, const PcmHeader& header)
      : bytes_(std::move(bytes)),
        format_(header.format),
        promised_(header.data_bytes.value_or(0) / format_.frame_bytes()),
        info_{header.rate, static_cast<int>(format_.channels),
              static_cast<double>(promised_) / std::max(header.rate, 1), header.layout} {
    bytes_.drop(header.size);
  }

  StreamInfo info() const override { return info_; }
  bool ready(size_t frames) override { return bytes_.ready(frames * format_.frame_bytes()); }

  size_t read(std::span<float> into) override {
    const size_t frames = read_pcm(bytes_, format_, into);
    position_ += frames;
    return frames;
  }

  std::string damage() const override {
    return position_ < promised_ ? fmt("its header promises {:.1f} s", info_.duration) : "";
  }

 private:
  PipeBuffer bytes_;
  PcmFormat format_;
  size_t promised_;  // In frames.
  StreamInfo info_;
  size_t position_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_raw(const Descriptor& input, int rate, int channels, const Monitor& monitor) {
  const auto copy = std::make_shared<Descriptor>(duplicate(input.get()));
  PipeBuffer bytes([copy](std::span<char> into) { return read_some(*copy, into); }, monitor);
  const PcmHeader header{.format = {.channels = static_cast<size_t>(channels)}, .rate = rate};
  return std::make_unique<PcmDecoder>(std::move(bytes), header);
}

std::unique_ptr<Decoder> open_plain_wav(const FileRange& file, const Monitor& monitor) {
  const auto read = [rest = file](std::span<char> into) mutable -> std::optional<size_t> {
    const size_t count = rest.read(into);
    return count > 0 ? std::optional<size_t>(count) : std::nullopt;
  };
  PipeBuffer bytes(read, monitor);
  std::optional<PcmHeader> header = peek_wav_header(bytes);
  if (!header) return nullptr;
  header->data_bytes = file.size() - header->size;
  return std::make_unique<PcmDecoder>(std::move(bytes), *header);
}

std::unique_ptr<Decoder> open_plain_wav(PipeSplitter& pipe, const Monitor& monitor) {
  PipeBuffer bytes(pipe.reader(), monitor);
  const std::optional<PcmHeader> header = peek_wav_header(bytes);
  return header ? std::make_unique<PcmDecoder>(std::move(bytes), *header) : nullptr;
}

}  // namespace voxport
