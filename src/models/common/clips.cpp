#include "models/common/clips.h"

#include <algorithm>
#include <cmath>

#include "models/common/words.h"
#include "text/unicode/language.h"

namespace voxport {

int64_t sample_at(std::span<const float> samples, double time) {
  return std::min<int64_t>(std::llround(time * kRecognizerSampleRate), std::ssize(samples));
}

std::span<const float> samples_in(std::span<const float> samples, TimeSpan span) {
  return samples.first(sample_at(samples, span.end)).subspan(sample_at(samples, span.start));
}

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
  std::vector<int64_t> ids(emissions.size());
  std::ranges::transform(emissions, ids.begin(), &Emission::token);
  phrase.text = vocabulary.decode(ids);
  if (phrase.text.empty()) return {};
  if (clip.recording->options.word_times) {
    std::vector<TimedPiece> pieces;
    pieces.reserve(emissions.size());
    for (const auto& [token, frame, frames, probability] : emissions) {
      pieces.push_back({vocabulary.text_of(token), static_cast<double>(frame) * frame_seconds,
                        static_cast<double>(frame + frames) * frame_seconds, probability});
    }
    phrase.words = words_of(pieces);
    Pauses(clip.samples).extend_words(phrase.words, phrase.end);
  }
  return {std::move(phrase)};
}

std::vector<std::string> known_languages(const Metadata& metadata) {
  const std::string list = metadata.text_or(std::string(kLanguagesKey), metadata.text_or("language", ""));
  std::vector<std::string> codes;
  for (const std::string_view name : split(list, ',')) {
    const std::optional<std::string> code = language_code(name);
    // Such as "multilingual", or a code that may be another spelling of one of ours.
    if (!code) return {};
    if (std::ranges::count(codes, *code) == 0) codes.push_back(*code);
  }
  return codes;
}

std::string only_language(std::span<const std::string> languages) { return languages.size() == 1 ? languages[0] : ""; }

void check_options(const RecognitionOptions& options, std::string_view model, const Speller& speller,
                   const Abilities& abilities) {
  if (options.translate && !abilities.translate) fail_usage("{} cannot translate; a multilingual Whisper can", model);
  if (options.itn && !abilities.itn)
    fail_usage("{} has no switch for digits and punctuation (--itn); SenseVoice has", model);
  if (!options.prompt.empty() && !abilities.prompt) fail_usage("{} takes no prompt; Whisper does", model);
  const std::vector<std::string>& known = abilities.languages;
  if (!options.language.empty() && !known.empty() && std::ranges::find(known, options.language) == known.end()) {
    fail_usage("{} does not know the language '{}'; it has {}", model, options.language, join(known));
  }
  const double temperature = options.temperature.value_or(0);
  if (!(temperature >= 0 && temperature <= 2)) fail_usage("the temperature must be from 0 to 2, not {}", temperature);
  if (temperature > 0 && !abilities.temperature) fail_usage("{} takes no temperature; Whisper does", model);
  if (!beam_of(options, speller).is_greedy() && temperature > 0)
    fail_usage("a temperature above 0 draws one text at random, so it cannot go with a beam or hotwords");
}

Speller speller_of(const Vocabulary& vocabulary) {
  return {vocabulary.size(), [&vocabulary](int64_t token) { return vocabulary.text_of(token); }};
}

Beam beam_of(const RecognitionOptions& options, const Speller& speller) {
  if (options.beam_size < 1 || options.beam_size > kMaxBeamSize)
    fail_usage("the beam size must be from 1 to {}, not {}", kMaxBeamSize, options.beam_size);
  Beam beam{options.beam_size, Hotwords(speller, options.hotwords)};
  if (!beam.hotwords.empty()) beam.size = std::max(beam.size, kSmallestHotwordBeam);
  return beam;
}

}  // namespace voxport
