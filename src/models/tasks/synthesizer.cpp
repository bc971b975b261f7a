#include "models/tasks/synthesizer.h"

#include <algorithm>
#include <array>

#include "text/unicode/language.h"

namespace voxport {

OptionTable<SynthesisOptions> shared_synthesis_options() {
  using Options = SynthesisOptions;
  return {
      option("voice", &Options::voice,
             "One of the model's own voices; for Kokoro also a blend, as in af_heart:2,af_sky")
          .placeholder("NAME"),
      option("voice_file", &Options::voice_file, "A recording to clone, a saved voice or a speaker vector").ability(),
      option("language", &Options::language, "A code or an English name",
             [](std::string& code, std::string_view given) { code = parse_language(given); })
          .letter('l')
          .placeholder("LANG")
          .by_default("the voice's own"),
      option("speed", &Options::speed, "2 is twice as fast")
          .range(kSlowestSpeed, kFastestSpeed)
          .ability("Piper and Kokoro"),
  };
}

bool SynthesisCapabilities::has_voice(std::string_view name) const {
  const int64_t number = parse_integer(name).value_or(-1);
  return (number >= 0 && number < numbered_voices) || std::ranges::count(voices, ascii_lower(name), ascii_lower) > 0;
}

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
    // When streaming, a batch is never longer than the audio that can be played meanwhile.
    const size_t count =
        std::min(listener.stream ? std::clamp<size_t>(done, 1, largest) : largest, script.size() - done);
    for (const Speech& speech : synthesize(script.subspan(done, count), options, monitor)) listener.finish(speech);
    done += count;
  }
}

std::string Synthesizer::saved_voice(const SynthesisOptions& /*options*/, Monitor& /*monitor*/) const {
  fail_usage("this model clones no voice, so it has none to save; qwen3-tts-0.6b-base does");
}

}  // namespace voxport
