// What a neural audio codec offers: audio to frames of discrete codes, and those back to audio.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "models/tasks/task.h"

namespace voxport {

// Samples are mono, at `sample_rate`. Codes are whole frames, one after another.
class AudioCodec {
 public:
  // Takes the next frames of one stream, and gives their samples. The codec must outlive it.
  using StreamDecoder = std::function<std::vector<float>(std::span<const int64_t> codes)>;

  AudioCodec() = default;
  AudioCodec(const AudioCodec&) = delete;
  AudioCodec& operator=(const AudioCodec&) = delete;
  virtual ~AudioCodec() = default;

  virtual int sample_rate() const = 0;
  virtual size_t codes_per_frame() const = 0;
  // These two take at least one sample or frame. Their memory grows with the length.
  virtual std::vector<int64_t> encode(std::span<const float> samples) const = 0;
  virtual std::vector<float> decode(std::span<const int64_t> codes) const = 0;
  virtual StreamDecoder open_stream() const = 0;
};

inline constexpr TaskOf<AudioCodec> kEncodeAudio = {{.name = "encode",
                                                     .infinitive = "encode audio",
                                                     .third_person = "encodes audio",
                                                     .advice = "it can only be exported and verified"}};

}  // namespace voxport
