// Uncompressed samples from a stream of bytes.
#pragma once

#include "audio/decode/decoder.h"
#include "base/os/pipe.h"

namespace voxport {

struct PcmFormat {
  enum class Kind : uint8_t { integer, floating };

  size_t frame_bytes() const { return sample_bytes * channels; }

  Kind kind = Kind::integer;  // Integers are signed, but for those of one byte.
  size_t sample_bytes = 2;
  size_t channels = 1;
};

// As Decoder::read.
size_t read_pcm(PipeBuffer& bytes, const PcmFormat& format, std::span<float> into);

}  // namespace voxport
