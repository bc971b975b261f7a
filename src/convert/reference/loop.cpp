#include "convert/reference/loop.h"

#include <algorithm>
#include <cmath>

#include "base/files/output.h"
#include "base/files/text_file.h"
#include "base/stopwatch.h"
#include "text/scoring/normalize.h"

namespace voxport {
namespace {

// Brief, since a model with random weights never stops; and a made-up voice, since a named one may need a download.
SynthesisOptions trial_voice(const Synthesizer& synthesizer, const fs::path& scratch) {
  SynthesisOptions options{.min_length_ratio = 2, .max_length_ratio = 2};
  if (const int64_t size = synthesizer.limits().speaker_size; size > 0) {
    std::vector<float> voice;
    voice.reserve(size);
    for (int64_t i = 0; i < size; ++i) voice.push_back(std::sin(static_cast<float>(i * i)));
    options.voice_file = scratch / "voice.f32";
    OutputFile(options.voice_file).write(Tensor::of(voice).bytes());
  }
  try {
    synthesizer.check(options);
  } catch (const Error&) {
    // It has no voice until it clones one.
    options.voice_file = write_built_in_recording(scratch);
  }
  return options;
}

template <class Row, class Function>
void for_each_batch(std::span<const Row> rows, size_t size, const Function& function) {
  for (size_t start = 0; start < rows.size(); start += size)
    function(rows.subspan(start, std::min(size, rows.size() - start)));
}

}  // namespace

bool Loop::exists(const Family& family, const Layout& layout) {
  return !layout.feeder && (family.load_recognizer != nullptr || family.load_synthesizer != nullptr);
}

Loop::Loop(const Family& family, const GraphSource& graphs, const fs::path& scratch) {
  if (family.load_recognizer != nullptr) {
    recognizer_ = family.load_recognizer(graphs);
  } else {
    synthesizer_ = family.load_synthesizer(graphs);
    voice_ = trial_voice(*synthesizer_, scratch);
  }
}

Outcome Loop::run(const Sample& sample, const Monitor& monitor) const {
  monitor.throw_if_cancelled();
  const Stopwatch watch;
  Outcome outcome = recognizer_ ? Outcome{.text = listen(sample, monitor)}
                                : Outcome{.audio = speak(sample, monitor), .sample_rate = synthesizer_->sample_rate()};
  outcome.compute_seconds = watch.seconds();
  return outcome;
}

std::string Loop::listen(const Sample& sample, const Monitor& monitor) const {
  const RecognizerLimits limits = recognizer_->limits();
  RecordingContext context;
  std::vector<Clip> clips;
  for (const std::vector<float>& audio : sample.clips) {
    for_each_batch<float>(audio, static_cast<size_t>(limits.clip_seconds * kRecognizerSampleRate),
                          [&](std::span<const float> part) { clips.push_back({part, &context}); });
  }
  std::vector<std::string> texts;
  for_each_batch<Clip>(clips, limits.batch_clips, [&](std::span<const Clip> batch) {
    for (const Recognition& recognition : recognizer_->recognize(batch, monitor)) {
      for (const Phrase& phrase : recognition.phrases) texts.push_back(phrase.text);
    }
  });
  return join(texts, " ");
}

std::vector<float> Loop::speak(const Sample& sample, const Monitor& monitor) const {
  const SynthesizerLimits limits = synthesizer_->limits();
  std::vector<Utterance> utterances;
  for (const std::string& text : sample.texts) {
    const std::u32string characters = to_code_points(text);
    for_each_batch<char32_t>(characters, limits.utterance_characters, [&](std::span<const char32_t> part) {
      Utterance& utterance = utterances.emplace_back();
      for (const char32_t character : part) append_utf8(utterance.text, character);
    });
  }
  std::vector<float> audio;
  for_each_batch<Utterance>(utterances, limits.batch_utterances, [&](std::span<const Utterance> batch) {
    for (const Speech& speech : synthesizer_->synthesize(batch, voice_, monitor))
      audio.insert(audio.end(), speech.samples.begin(), speech.samples.end());
  });
  return audio;
}

EditCounts word_differences(std::string_view reference, std::string_view text) {
  return word_edits(normalize_for_scoring(reference, ""), normalize_for_scoring(text, ""));
}

}  // namespace voxport
