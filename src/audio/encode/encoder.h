// Mono audio into the bytes of a file, as it arrives.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace voxport {

// `pcm` is 16-bit little-endian samples with no header; `ogg` holds Vorbis; `opus` is in Ogg too; `aac` is ADTS
// frames, and needs the ffmpeg program.
enum class AudioFormat : uint8_t { wav, flac, ogg, mp3, pcm, opus, aac };

// In the order of AudioFormat. They are also the files' extensions.
const std::vector<std::string_view>& audio_format_names();
// In any letter case.
std::optional<AudioFormat> audio_format(std::string_view name);

struct ByteSink {
  std::function<void(std::string_view bytes)> append;
  // Lets a header be given the length at the end. Without it, as on a pipe, the header says that this is unknown.
  std::function<void(uint64_t offset, std::string_view bytes)> overwrite;
};

// Every format is made from these, so audio that was kept in them encodes as it would have at first.
std::vector<int16_t> to_pcm16(std::span<const float> samples);

struct EncoderOptions {
  // Of the result; by default that of the samples, or the next above it that Opus has.
  std::optional<int> rate;
  std::optional<int> kilobits;  // In a second. See check_bitrate.
};

// Throws a usage error unless the format can have that bit rate at that sample rate.
void check_bitrate(AudioFormat format, int rate, int kilobits);

class AudioEncoder {
 public:
  // For AAC the sink is called from another thread, at any time until `finish` returns or the encoder goes.
  static std::unique_ptr<AudioEncoder> open(AudioFormat format, int rate, ByteSink sink,
                                            const EncoderOptions& options = {});

  AudioEncoder() = default;
  AudioEncoder(const AudioEncoder&) = delete;
  AudioEncoder& operator=(const AudioEncoder&) = delete;
  virtual ~AudioEncoder() = default;

  // Both pass on whatever the sink throws.
  virtual void write(std::span<const int16_t> samples) = 0;
  virtual void finish() = 0;
};

}  // namespace voxport
