#include "models/tasks/synthesizer.h"

#include <algorithm>
#include <array>

namespace voxport {

std::string_view describe(Ending ending) {
  constexpr std::array kReasons = {"it finished", "it reached its length limit", "it went round in a loop",
                                   "it fell silent"};
  return kReasons.at(static_cast<size_t>(ending));
}

void Synthesizer::perform(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
                          const SpeechListener& listener, Monitor& monitor) const {
  const auto largest = static_cast<size_t>(limits().batch_utterances);
  for (size_t done = first; done < script.size();) {
    monitor.throw_if_cancelled();
    // For a listener, a batch is never longer than what is there to be heard meanwhile.
    const size_t count = std::min(listener.hear ? std::clamp<size_t>(done, 1, largest) : largest, script.size() - done);
    for (const Speech& speech : synthesize(script.subspan(done, count), options, monitor)) listener.finish(speech);
    done += count;
  }
}

std::string Synthesizer::saved_voice(const SynthesisOptions& /*options*/, Monitor& /*monitor*/) const {
  fail_usage("this model clones no voice, so it has none to save; qwen3-tts-0.6b-base does");
}

}  // namespace voxport
