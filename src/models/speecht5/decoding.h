// The encoder and the decoder of either layout, as the loop sees them.
#pragma once

#include "engine/engine.h"
#include "models/speecht5/config.h"

namespace voxport::speecht5 {

// A batch of texts on its way through the decoder. It starts with no state, whatever ran before.
class Decoding {
 public:
  struct Frames {
    Tensor spectrum;  // [rows, step frames, mels]
    Tensor stop;      // [rows, step frames]
    Tensor queries;   // [rows, layers, width], in our own layout.
  };

  // Whether the decoder has our own layout. The other takes one text at a time.
  static bool is_own(const Session& decoder);
  // Each text is i64 [1, tokens], and the speaker is [1, size]. The decoder must outlive the result.
  static std::unique_ptr<Decoding> start(const Session& encoder, const Session& decoder,
                                         const std::vector<Tensor>& texts, const Tensor& speaker, const Settings& c);

  Decoding() = default;
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;
  virtual ~Decoding() = default;

  // noise [rows, pre-net layers, units].
  virtual Frames step(const Tensor& noise) = 0;
  // Goes on with these rows only; at least one.
  virtual void keep(const std::vector<int64_t>& /*rows*/) {}
};

}  // namespace voxport::speecht5
