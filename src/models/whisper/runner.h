// Whisper's graphs, in whichever layout, behind the few things that decoding does with them.
#pragma once

#include <optional>

#include "base/monitor.h"
#include "engine/stream.h"
#include "models/tasks/graph_source.h"
#include "models/whisper/alignment.h"
#include "models/whisper/packed_audio.h"

namespace voxport::whisper {

// What a run of the decoder gives for one row.
struct DecoderOutput {
  Tensor logits;   // [vocabulary]
  Tensor queries;  // [alignment heads, head size], or none.
};

// The file in which a tuned build keeps the keys and values of a window's padding.
constexpr std::string_view kPaddingFile = "padding.bin";
// Has "sensitive" if the model encodes a clip's language in its padding frames. The store comes from English speech and
// costs such a model a few words, so it is used only for clips that are known to be English, and short enough to gain.
constexpr std::string_view kPaddingFactsFile = "padding.json";
constexpr int64_t kMostSensitiveSeconds = 7;

// A window is its sound and then silence, which may be taken from the store.
struct WindowInput {
  std::span<const float> sound;
  bool computes_padding = false;
  bool is_aligned = false;
};

class Runner {
 public:
  static bool has_decoder(const GraphSource& graphs);
  explicit Runner(const GraphSource& graphs);

  const Metadata& metadata() const { return metadata_; }
  int64_t window_samples() const { return window_samples_; }
  // How many rows to decode together.
  int batch_size() const;

  // Null if the graphs give no queries and keys to align.
  const Aligner* aligner() const { return aligner_ ? &*aligner_ : nullptr; }

  // Whether some of that window's padding would come from the store.
  bool uses_store(const WindowInput& window) const { return positions_for(window) < window_positions(); }
  bool is_sensitive() const { return is_sensitive_; }
  // For making a build: the store of a window, or none if this layout takes none; and running with it from now on.
  Tensor record_padding(std::span<const float> sound) const;
  void use_padding(const Tensor& store);

  struct Encoded {
    Stream stream;  // With a row for each window.
    // For each that is aligned, the alignment heads' keys [positions, heads, size], or none.
    std::vector<Tensor> keys;
  };
  Encoded encode(std::span<const WindowInput> windows, const Monitor& monitor) const;
  // A stream of one row that attends to only a part of that row's window, which is repeated in place of the rest of its
  // first `filled` positions. The padding stays, as the decoder expects it.
  Stream excerpt(Stream& stream, int64_t row, Stream::Positions part, int64_t filled) const;
  // A stream of one row whose cross-attention keys and values are all zero, or else the hidden states that they
  // are made from.
  Stream start_without_audio() const;
  // Feeds each row its tokens, of which all have equally many.
  std::vector<DecoderOutput> step(Stream& stream, const std::vector<std::vector<int64_t>>& tokens) const;
  // Whether `feed` takes one run, after which a row's last tokens can be taken back.
  bool checks_drafts() const { return checks_drafts_; }
  // As `step`, but gives each row's output at every token. Those before `first_scored` may lack their logits.
  std::vector<std::vector<DecoderOutput>> feed(Stream& stream, const std::vector<std::vector<int64_t>>& tokens,
                                               int64_t first_scored) const;

 private:
  std::vector<Tensor> run_decoder(Stream& stream, const std::vector<std::vector<int64_t>>& tokens,
                                  int64_t first_scored) const;
  int64_t window_positions() const;
  int64_t positions_for(const WindowInput& window) const;
  Tensor mel_of(const WindowInput& window) const;
  Stream start(int64_t rows) const;
  // As optimum's encoder does, in place of keys and values.
  bool gives_hidden_states() const;

  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> decoder_;
  Metadata metadata_;
  int64_t window_samples_;
  std::unique_ptr<Session> front_end_;
  std::optional<PackedAudio> packed_;
  bool is_sensitive_ = false;
  bool checks_drafts_ = false;
  std::vector<State> declared_states_;
  std::optional<Aligner> aligner_;
};

}  // namespace voxport::whisper
