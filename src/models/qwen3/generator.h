// The one loop that samples frames. Utterances join and leave it at any step, and share each read of the weights.
#pragma once

#include "decode/sampling.h"
#include "models/qwen3/prompt.h"
#include "models/tasks/synthesizer.h"

namespace voxport::qwen3 {

struct CodeSampling {
  Sampling first;  // Of a frame's codes.
  Sampling others;
  float repetition_penalty = 1;
};

// One attempt at an utterance.
struct Attempt {
  int64_t min_frames = 0;
  int64_t max_frames = 0;
  std::vector<int64_t> codes;  // [frames, groups]
  // Set when it ends. The caller may set it too, to stop it.
  std::optional<Ending> ending;

  // Then it is not the model that decides when it ends.
  bool is_forced() const { return min_frames >= max_frames; }
};

// Whether a sequence of first codes ends in three seconds or more of one pattern, said three times or more.
bool ends_in_loop(std::span<const int64_t> codes);

class Generator {
 public:
  Generator(const LanguageModel& model, const CodeSampling& sampling);

  bool has_room() const;
  void add(std::shared_ptr<Attempt> attempt, Prompt prompt, uint64_t seed);
  // Adds a frame to each attempt, or ends it.
  void step();

 private:
  struct Row {
    std::shared_ptr<Attempt> attempt;
    Prompt prompt;
    Sampler sampler;
    std::vector<int64_t> first_codes;
    std::vector<int64_t> distinct_codes;
    std::vector<float> logits;
    std::vector<float> hidden;

    void read(const TalkerOutput& output, int64_t row);
  };

  void sample_first_code(Row& row) const;
  void drop_ended_rows();

  const LanguageModel& model_;
  CodeSampling sampling_;
  std::unique_ptr<TalkerRows> talker_;
  CodePredictor predictor_;
  std::vector<Row> rows_;
  Tensor hidden_;
  std::vector<int64_t> frames_;
};

}  // namespace voxport::qwen3
