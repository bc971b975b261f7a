// The search for the tokens of one window, a step at a time, so that many windows can share each run of the decoder.
#pragma once

#include "base/monitor.h"
#include "decode/beam.h"
#include "models/whisper/hypothesis.h"
#include "models/whisper/runner.h"

namespace voxport::whisper {

class Search {
 public:
  // Above temperature 0 it samples one hypothesis, whatever the beam. `beam` must outlive it.
  Search(const SpecialTokens& special, float temperature, const Beam& beam, bool timestamps = true);

  // A row of the decoder's next run: the one of the last run that it continues, and its token.
  struct Row {
    int64_t from;
    int64_t token;
  };
  // Takes the decoder's output for each row, of which there is one at first. Returns no rows when it is done, and
  // otherwise always equally many, so that no window's keys and values have to be copied.
  std::vector<Row> advance(std::span<const DecoderOutput> outputs);

  // Before the first `advance`: takes that token as certain.
  void force(int64_t token, const Tensor& queries) { live_[0].hypothesis.append({token, 0, 0}, queries); }
  bool is_single() const { return single_; }

  // Of those that ended, or that were cut off.
  const Hypothesis& best() const;

 private:
  struct Branch : Path {
    Hypothesis hypothesis;
  };
  std::vector<Row> extend_beam(std::span<const DecoderOutput> outputs);

  const Beam* beam_;
  bool single_;
  std::vector<Branch> live_;
  std::optional<Branch> ended_;
};

// The tokens with which a search starts.
struct Prefix {
  std::vector<int64_t> prompt;
  std::vector<int64_t> forced;  // The first of its hypothesis.
  std::vector<int64_t> draft;   // They are taken for as long as the search would choose them.
  int64_t most_steps = 0;       // After those.
};

// Runs each search on its row of `stream`. The prompts are equally long. If one prefix has forced tokens all have, and
// unless the runner checks drafts there is then only one.
void generate(const Runner& runner, Stream& stream, std::span<const Prefix> prefixes, std::span<Search> searches,
              const Monitor& monitor);

}  // namespace voxport::whisper
