#include "models/phonemes/phoneme_synthesizer.h"

#include <algorithm>

#include "models/phonemes/word_places.h"

namespace voxport {
namespace {

// At the end of a clause if one is in the later half, else between words.
size_t length_of_part(std::u32string_view phonemes, size_t most) {
  if (phonemes.size() <= most) return phonemes.size();
  const std::u32string_view room = phonemes.substr(0, most);
  if (const size_t mark = room.find_last_of(kClauseMarks); mark != room.npos && mark > most / 2) return mark + 1;
  const size_t space = room.rfind(U' ');
  return space == room.npos ? most : space + 1;
}

// `starts` gets what Sound::starts has, for all the phonemes.
Speech say_in_parts(const PhonemeVoice& voice, const Pronunciation& pronunciation, SayRequest request,
                    std::vector<int64_t>& starts, const Monitor& monitor) {
  Speech speech{.unsaid = pronunciation.unsaid};
  size_t streamed = 0;
  const auto stream = request.stream;
  if (stream) {
    request.stream = [&](std::span<const float> samples) {
      stream(samples);
      streamed += samples.size();
    };
  }
  for (std::u32string_view rest = pronunciation.phonemes; !rest.empty(); rest.remove_prefix(request.phonemes.size())) {
    monitor.throw_if_cancelled();
    if (request.stream && streamed < speech.samples.size()) request.stream(std::span(speech.samples).subspan(streamed));
    request.phonemes = rest.substr(0, length_of_part(rest, voice.most_phonemes()));
    const Sound sound = voice.say(request, monitor);
    if (!starts.empty()) starts.pop_back();
    for (const int64_t start : sound.starts) starts.push_back(std::ssize(speech.samples) + start);
    speech.samples.insert(speech.samples.end(), sound.samples.begin(), sound.samples.end());
    speech.unsaid += sound.unknown;
    ++request.seed;
    request.opens_script = false;
  }
  return speech;
}

}  // namespace

std::vector<Speech> PhonemeSynthesizer::synthesize(std::span<const Utterance> utterances,
                                                   const SynthesisOptions& options, const Monitor& monitor) const {
  std::vector<Speech> results;
  speak(utterances, 0, options, {.finish = [&](const Speech& speech) { results.push_back(speech); }}, monitor);
  return results;
}

void PhonemeSynthesizer::perform(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
                                 const SpeechListener& listener, Monitor& monitor) const {
  speak(script, first, options, listener, monitor);
}

void PhonemeSynthesizer::speak(std::span<const Utterance> script, size_t first, const SynthesisOptions& options,
                               const SpeechListener& listener, const Monitor& monitor) const {
  const std::unique_ptr<PhonemeVoice> voice = voice_for(options);
  for (size_t done = first; done < script.size();) {
    // Somebody who is waiting gets the first sentence before the others are even pronounced.
    const size_t count = std::min<size_t>(listener.stream && done == 0 ? 1 : kBatchUtterances, script.size() - done);
    std::vector<std::string> texts;
    for (const Utterance& utterance : script.subspan(done, count)) texts.push_back(utterance.text);
    for (const Utterance& utterance : script.subspan(done, options.word_times ? count : 0)) {
      for (const std::string_view word : split(utterance.text, ' ')) texts.emplace_back(word);
    }
    const std::vector<Pronunciation> pronounced = voice->pronounce(texts, monitor);
    std::span<const Pronunciation> words = std::span(pronounced).subspan(count);
    for (const Pronunciation& whole : std::span(pronounced).first(count)) {
      std::vector<int64_t> starts;
      const SayRequest request{.seed = script[done].seed, .opens_script = done == 0, .stream = listener.stream};
      Speech speech = say_in_parts(*voice, whole, request, starts, monitor);
      const size_t word_count = options.word_times ? split(script[done].text, ' ').size() : 0;
      if (word_count > 0 && starts.size() == whole.phonemes.size() + 1) {
        for (const auto [start, end] : place_words(words.first(word_count), whole.phonemes))
          speech.words.push_back({static_cast<uint32_t>(starts[start]), static_cast<uint32_t>(starts[end])});
      }
      words = words.subspan(word_count);
      ++done;
      listener.finish(speech);
    }
  }
}

std::vector<int64_t> first_frames(std::span<const float> durations, int64_t most) {
  std::vector<int64_t> firsts = {0};
  for (const float frames : durations) {
    require(frames >= 0 && frames <= static_cast<float>(most - firsts.back()),
            "the model gives one sentence more than the limit of {} frames, or no number; its weights may be damaged",
            most);
    firsts.push_back(firsts.back() + static_cast<int64_t>(frames));
  }
  return firsts;
}

Tensor tokens_of_frames(std::span<const int64_t> first_frames) {
  std::vector<int64_t> tokens;
  for (size_t token = 0; token + 1 < first_frames.size(); ++token)
    tokens.resize(first_frames[token + 1], static_cast<int64_t>(token));
  return Tensor::of(tokens);
}

std::vector<float> clamped_samples(const Tensor& waveform) {
  const Tensor floats = waveform.to(DType::f32);
  std::vector<float> samples(floats.count());
  std::ranges::transform(floats.values<float>(), samples.begin(), [](float x) { return std::clamp(x, -1.0F, 1.0F); });
  return samples;
}

}  // namespace voxport
