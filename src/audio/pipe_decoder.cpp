// Raw samples, and what comes through a pipe. Plain WAV, which is what recorders write, is read here, since ffmpeg
// would first listen for seconds to be sure of its format.

#include <algorithm>

#include "audio/pcm.h"
#include "base/bytes.h"

namespace voxport {
namespace {

struct PcmHeader {
  PcmFormat format;
  int rate = 0;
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
  if (tag == kExtensible && chunk.size() >= 26) tag = chunk.read<uint16_t>(24);
  const size_t channels = chunk.read<uint16_t>(2);
  const size_t width = channels == 0 ? 0 : chunk.read<uint16_t>(12) / channels;
  const bool plain = tag == kInteger ? width >= 1 && width <= 8 : tag == kFloating && (width == 4 || width == 8);
  if (!plain) return std::nullopt;
  return PcmHeader{.format = {tag == kInteger ? PcmFormat::Kind::integer : PcmFormat::Kind::floating, width, channels},
                   .rate = chunk.read<int32_t>(4)};
}

// Takes no bytes, so that they can still go to ffmpeg.
std::optional<PcmHeader> peek_wav_header(PipeBuffer& bytes) {
  constexpr size_t kMaxHeaderBytes = 1 << 20;
  // Programs that write to a pipe cannot know the size, and put 0 or a huge one instead.
  constexpr uint32_t kFirstPlaceholder = 0x7F00'0000;
  const std::string_view start = bytes.peek(12);
  if (!(start.starts_with("RIFF") || start.starts_with("RF64")) || !start.ends_with("WAVE")) return std::nullopt;

  std::optional<PcmHeader> header;
  for (size_t offset = 12; bytes.peek(offset + 8).size() == offset + 8;) {
    const Bytes chunk{std::string(bytes.peek(offset + 8).substr(offset))};
    const auto size = chunk.read<uint32_t>(4);
    offset += 8;
    if (chunk.view().starts_with("data") && header) {
      header->size = offset;
      if (size > 0 && size < kFirstPlaceholder) header->data_bytes = size;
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

class PcmDecoder final : public Decoder {
 public:
  PcmDecoder(PipeBuffer bytes, const PcmHeader& header, bool live)
      : bytes_(std::move(bytes)), format_(header.format), rate_(header.rate), live_(live) {
    bytes_.drop(header.size);
    if (header.data_bytes) promised_ = *header.data_bytes / format_.frame_bytes();
  }

  StreamInfo info() const override {
    return {rate_, static_cast<int>(format_.channels), static_cast<double>(promised_.value_or(0)) / std::max(rate_, 1),
            live_};
  }

  bool ready(size_t frames) override { return bytes_.ready(within_data(frames) * format_.frame_bytes()); }

  size_t read(std::span<float> into) override {
    const size_t frames =
        read_pcm(bytes_, format_, into.first(within_data(into.size() / format_.channels) * format_.channels));
    position_ += frames;
    return frames;
  }

  std::string damage() const override {
    return position_ < promised_.value_or(0) ? fmt("its header promises {:.1f} s", info().duration) : "";
  }

 private:
  size_t within_data(size_t frames) const { return promised_ ? std::min(frames, *promised_ - position_) : frames; }

  PipeBuffer bytes_;
  PcmFormat format_;
  int rate_;
  bool live_;
  std::optional<size_t> promised_;  // In frames.
  size_t position_ = 0;
};

PipeBuffer buffer_of(const Descriptor& input, const Monitor& monitor) {
  const auto copy = std::make_shared<Descriptor>(duplicate(input.get()));
  return {[copy](std::span<char> into) { return read_some(*copy, into); }, monitor};
}

}  // namespace

std::unique_ptr<Decoder> open_raw(const Descriptor& input, int rate, int channels, const Monitor& monitor) {
  const PcmHeader header{.format = {.channels = static_cast<size_t>(channels)}, .rate = rate};
  return std::make_unique<PcmDecoder>(buffer_of(input, monitor), header, /*live=*/!is_regular_file(input));
}

std::unique_ptr<Decoder> open_pipe(const Descriptor& input, const Monitor& monitor) {
  PipeBuffer bytes = buffer_of(input, monitor);
  require(!bytes.peek(1).empty(), "it is empty");
  if (const auto header = peek_wav_header(bytes)) {
    return std::make_unique<PcmDecoder>(std::move(bytes), *header, /*live=*/true);
  }
  return open_with_ffmpeg(std::make_unique<PipeRelay>(std::string(bytes.held()), duplicate(input.get())), monitor);
}

}  // namespace voxport
