// From ids to samples, through a voice's graphs in either layout.
#pragma once

#include "models/phonemes/phoneme_synthesizer.h"
#include "models/tasks/graph_source.h"

namespace voxport::piper {

struct InferenceSettings {
  float noise_scale = 0;
  float length_scale = 1;
  float duration_noise_scale = 0;
  std::optional<int64_t> speaker;  // For a voice that has several.
};

class Runner {
 public:
  static std::unique_ptr<Runner> load(const GraphSource& graphs, bool has_speakers);
  // For one graph with Piper's inputs, which may take its noise as a last one.
  static std::unique_ptr<Runner> of_whole(std::unique_ptr<Session> graph, bool has_speakers);

  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  // The sound's starts are those of the ids.
  virtual Sound run(std::span<const int64_t> ids, const InferenceSettings& inference, const SayRequest& request,
                    const Monitor& monitor) const = 0;
};

}  // namespace voxport::piper
