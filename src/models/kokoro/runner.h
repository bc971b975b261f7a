// From ids to samples, through Kokoro's graphs in either layout.
#pragma once

#include "models/phonemes/phoneme_synthesizer.h"
#include "models/tasks/graph_source.h"

namespace voxport::kokoro {

class Runner {
 public:
  explicit Runner(const GraphSource& graphs);

  Metadata metadata() const { return Metadata(first_->metadata()); }
  // `ids` start and end with a pause, of which little is kept. `style` is [1, kStyleSize]. The sound's starts are those
  // of the ids.
  Sound run(std::span<const int64_t> ids, const Tensor& style, float speed, const SayRequest& request,
            const Monitor& monitor) const;

 private:
  struct Plan;
  Plan plan(const Tensor& ids, const Tensor& style, float speed) const;
  // Of the first `frames`, as if the sentence ended there.
  std::vector<float> decode(const Plan& plan, int64_t frames) const;

  std::unique_ptr<Session> first_;
  // Null if the first graph is the whole model.
  std::unique_ptr<Session> contours_;
  std::unique_ptr<Session> source_;
  std::unique_ptr<Session> decoder_;
};

}  // namespace voxport::kokoro
