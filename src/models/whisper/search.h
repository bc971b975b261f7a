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

// Runs each search on its row of `stream`, from its prompt, for at most `max_tokens` tokens. The prompts are equally
// long.
void generate(const Runner& runner, Stream& stream, std::vector<std::vector<int64_t>> prompts,
              std::span<Search> searches, int64_t max_tokens, const Monitor& monitor);

}  // namespace voxport::whisper
