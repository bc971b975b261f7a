// The loaded graphs of the talker and the code predictor, and their tokenizer. Several threads may use it at once.
#pragma once

#include <functional>
#include <future>

#include "engine/stream.h"
#include "models/qwen3/config.h"
#include "models/qwen3/talker.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::qwen3 {

class LanguageModel {
 public:
  explicit LanguageModel(const GraphSource& graphs);

  const Settings& settings() const { return settings_; }
  // Text that spells a control token stays text.
  std::vector<int64_t> tokenize(std::string_view text) const;

  // Each gives [count, width].
  Tensor embed_text(std::span<const int64_t> ids) const;
  Tensor embed_codec_ids(std::span<const int64_t> ids) const;
  Tensor embed_frames(std::span<const int64_t> codes) const;

  std::unique_ptr<TalkerRows> open_talker() const { return TalkerRows::open(*talker_); }
  const Session& predictor() const { return *predictor_; }

 private:
  LanguageModel(const GraphSource& graphs, std::future<ByteBpe> tokenizer);

  Settings settings_;
  std::unique_ptr<Session> text_embed_;
  std::unique_ptr<Session> codec_embed_;
  std::unique_ptr<Session> residual_embed_;
  std::unique_ptr<Session> talker_;
  std::unique_ptr<Session> predictor_;
  ByteBpe tokenizer_;
};

// Completes one frame after another for a batch, and keeps the memory of its caches between them.
class CodePredictor {
 public:
  using Choose = std::function<int64_t(int64_t row, std::span<const float> logits)>;

  explicit CodePredictor(const LanguageModel& model) : model_(model) {}

  // `hidden` is the talker's [rows, 1, width]. `frames` is [rows, groups], and comes with each row's first code.
  void complete(const Tensor& hidden, std::span<int64_t> frames, const Choose& choose);

 private:
  const LanguageModel& model_;
  std::unique_ptr<Stream> stream_;
  Tensor codes_;
  Tensor no_hidden_;
};

}  // namespace voxport::qwen3
