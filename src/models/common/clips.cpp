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

RecognitionCapabilities beam_search_capabilities(std::string model, std::vector<std::string> languages,
                                                 const Speller& speller) {
  return {{.model = std::move(model), .options = {"beam_size", "hotwords"}, .languages = std::move(languages)},
          [&speller](std::string_view hotword, const RecognitionOptions&) { return speller.spell(hotword).problem; }};
}

Speller speller_of(const Vocabulary& vocabulary) {
  return {vocabulary.size(), [&vocabulary](int64_t token) { return vocabulary.text_of(token); }};
}

Beam beam_of(const RecognitionOptions& options, const Speller& speller) {
  Beam beam{options.beam_size, Hotwords(speller, options.hotwords)};
  if (!beam.hotwords.empty()) beam.size = std::max(beam.size, kSmallestHotwordBeam);
  return beam;
}

}  // namespace voxport
