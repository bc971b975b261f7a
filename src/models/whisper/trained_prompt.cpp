#include "models/whisper/trained_prompt.h"

#include <algorithm>

#include "decode/scores.h"

namespace voxport::whisper {
namespace {

// The makers trained on about as many texts with timestamps as without, and their decoders give log-odds of -1.2 to
// 0.7. Two hundred steps of fine-tuning without timestamps take them below -2.5.
constexpr float kLeastTimestampLogOdds = -2;

}  // namespace

TrainedPrompt find_trained_prompt(const Runner& runner, const SpecialTokens& special) {
  TrainedPrompt trained;
  Stream stream = runner.start_without_audio();
  DecoderOutput step = runner.step(stream, {{special.start}})[0];
  std::span<const float> logits = special.checked(step.logits.values<float>());
  if (special.multilingual()) {
    trained.has_language = std::ranges::any_of(special.languages, [&](const auto& language) {
      return logits[language.second] > logits[special.no_timestamps];
    });
  }
  if (special.multilingual() && trained.has_language) {
    stream.reset();
    step = runner.step(stream, {special.prompt(special.default_language, special.translates)})[0];
    logits = step.logits.values<float>();
  }
  const float log_odds = log_sum_exp(logits.subspan(special.first_timestamp())) - logits[special.no_timestamps];
  trained.has_timestamps = log_odds >= kLeastTimestampLogOdds;
  return trained;
}

}  // namespace voxport::whisper
