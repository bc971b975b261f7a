#include "models/clips.h"

#include <algorithm>

namespace voxport {

std::vector<Tensor> pad_clips(std::span<const Clip> clips, int64_t shortest) {
  std::vector<int64_t> lengths;
  for (const Clip& clip : clips) lengths.push_back(std::max<int64_t>(std::ssize(clip.samples), shortest));
  const Tensor audio = Tensor::zeros(DType::f32, {std::ssize(clips), std::ranges::max(lengths)});
  for (int64_t row = 0; row < std::ssize(clips); ++row) {
    std::ranges::copy(clips[row].samples, audio.row(row).values<float>().begin());
  }
  return {audio, Tensor::of(lengths)};
}

std::vector<Phrase> phrases_of(const std::vector<Emission>& emissions, const Vocabulary& vocabulary,
                               double frame_seconds, const Clip& clip) {
  Phrase phrase{.end = static_cast<double>(clip.samples.size()) / kRecognizerSampleRate};
  std::vector<int64_t> ids;
  for (const auto& [token, frame] : emissions) {
    ids.push_back(token);
    phrase.tokens.push_back(
        {vocabulary.piece(token), std::min(static_cast<double>(frame) * frame_seconds, phrase.end)});
  }
  phrase.text = vocabulary.decode(ids);
  if (phrase.text.empty()) return {};
  return {std::move(phrase)};
}

void check_options(const RecognitionOptions& options, std::string_view model, const Abilities& abilities) {
  if (options.translate && !abilities.translate) fail_usage("{} cannot translate; a multilingual Whisper can", model);
  if (options.itn && !abilities.itn)
    fail_usage("{} has no switch for digits and punctuation (--itn); SenseVoice has", model);
  if (!options.prompt.empty() && !abilities.prompt) fail_usage("{} takes no prompt; Whisper does", model);
  const std::vector<std::string>& known = abilities.languages;
  if (!options.language.empty() && !known.empty() && std::ranges::find(known, options.language) == known.end()) {
    fail_usage("{} does not know the language '{}'; it has {}", model, options.language, join(known));
  }
}

}  // namespace voxport
