// SpeechT5's one loop, from token ids to a spectrogram, and the vocoder after it.
#pragma once

#include "models/speecht5/config.h"
#include "models/tasks/graph_source.h"

namespace voxport::speecht5 {

struct GenerationOptions {
  // A row stops once the stop probabilities of a step add up to this.
  double threshold = 0.5;
  // Bounds on its frames for each token.
  double min_length_ratio = 0;
  double max_length_ratio = 20;
  bool cross_attention = false;

  // Throws a usage error.
  void check() const;
};

struct TokenBatch {
  Tensor ids;   // Integers [rows, tokens]; each text has its end token.
  Tensor mask;  // The same shape, and 0 at padding, wherever that is. None if there is no padding.
  // Of each row's dropout.
  std::vector<uint64_t> seeds;
};

struct Generated {
  Tensor spectrogram;      // f32 [frames, mels]
  Tensor cross_attention;  // f32 [layers, heads, steps, tokens that are no padding], if asked for.
  bool cut_off = false;    // It reached its length limit, and did not want to stop.
};

// Several threads may use it at once.
class Generator {
 public:
  // The engine of `graphs` must outlive it.
  explicit Generator(const GraphSource& graphs);

  const Settings& settings() const { return settings_; }
  // With what generation_config.json says.
  const GenerationOptions& default_options() const { return defaults_; }
  int sample_rate() const { return sample_rate_; }
  // How many rows go through the decoder together.
  int batch_size() const;

  // A row's result does not depend on the other rows. `speaker` is an x-vector.
  std::vector<Generated> generate(const TokenBatch& batch, const Tensor& speaker, const GenerationOptions& options,
                                  const Monitor& monitor) const;
  std::vector<float> vocode(const Tensor& spectrogram, const Monitor& monitor) const;

 private:
  struct Row;
  void decode(std::span<Row> rows, const Tensor& speaker, const GenerationOptions& options,
              const Monitor& monitor) const;
  Tensor cross_attention(const Row& row) const;

  const Engine& engine_;
  Settings settings_;
  GenerationOptions defaults_;
  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> decoder_;
  std::unique_ptr<Session> postnet_;
  std::unique_ptr<Session> vocoder_;
  int sample_rate_;
};

}  // namespace voxport::speecht5
