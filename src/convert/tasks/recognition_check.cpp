// A recognizer transcribes speech, and is scored by the words that differ from fp32's.
#include "convert/tasks/check.h"
#include "models/tasks/recognizer.h"
#include "text/scoring/normalize.h"

namespace voxport {
namespace {

// A model that loses this share of the built-in sample's words is broken, at any precision.
constexpr double kMostLostWords = 0.5;
// A transducer takes about 200 for the built-in sentence.
constexpr int kCallsToTranscribeSentence = 400;

// Without regard to case and punctuation.
EditCounts word_differences(std::string_view reference, std::string_view text) {
  return word_edits(normalize_for_scoring(reference, ""), normalize_for_scoring(text, ""));
}

// Where fp32 itself does not get most of them, as with another language or random weights, every choice is a close
// call.
bool has_built_in_words(std::string_view text) { return word_differences(kBuiltInWords, text).rate() < kMostLostWords; }

Outcome transcribe_sample(const Recognizer& recognizer, const Sample& sample, const Monitor& monitor) {
  const RecognizerLimits limits = recognizer.limits();
  RecordingContext context;
  std::vector<Clip> clips;
  for (const std::vector<float>& audio : sample.clips) {
    for_each_batch<float>(audio, static_cast<size_t>(limits.clip_seconds * kRecognizerSampleRate),
                          [&](std::span<const float> part) { clips.push_back({part, &context}); });
  }
  std::vector<std::string> texts;
  for_each_batch<Clip>(clips, limits.batch_clips, [&](std::span<const Clip> batch) {
    for (const Recognition& recognition : recognizer.recognize(batch, monitor)) {
      for (const Phrase& phrase : recognition.phrases) texts.push_back(phrase.text);
    }
  });
  return {.text = join(texts, " ")};
}

Exercise load_recognition(const Loader& loader, const GraphSource& graphs, const fs::path& /*scratch*/) {
  const std::shared_ptr<const Recognizer> recognizer = loader.load(kRecognize, graphs);
  return [recognizer](const Sample& sample, const Monitor& monitor) {
    return transcribe_sample(*recognizer, sample, monitor);
  };
}

Scores score_transcripts(const Trial& trial) {
  Scores scores{.title = "Transcripts",
                .table = {{"Sample", "The source, in fp32", "These files"}},
                .table_has_transcripts = true};
  for (size_t i = 0; i < trial.found.size(); ++i) {
    const std::string& name = trial.samples[i].name;
    const std::string& wanted = trial.wanted[i].text;
    const std::string& found = trial.found[i].text;
    const EditCounts edits = word_differences(wanted, found);
    scores.edits += edits;
    scores.samples.push_back({{"name", name},
                              {"fp32_text", wanted},
                              {"text", found},
                              {"words", edits.reference_length},
                              {"word_differences", edits.errors()}});
    scores.table.push_back({name, wanted, found});
  }
  scores.summary = {"Text", fmt("{} of {} words differ from fp32's ({:.2f}%)", scores.edits.errors(),
                                scores.edits.reference_length, 100 * scores.edits.rate())};

  const std::string_view first_wanted = trim(trial.wanted[0].text);
  scores.sample_text = trim(trial.found[0].text);
  const EditCounts first = word_differences(first_wanted, scores.sample_text);
  scores.word_differences = first.errors();
  scores.first_is_same = first.errors() == 0;
  if (!trial.built_in || !has_built_in_words(first_wanted)) return scores;
  if (first.rate() > (trial.precision == Precision::fp32 ? 0 : kMostLostWords))
    scores.faults.push_back(
        fmt(R"(it transcribes "{}" where the source transcribes "{}")", scores.sample_text, first_wanted));
  if (scores.edits.rate() > kMostLostWords)
    scores.faults.push_back(fmt("{:.0f}% of its words differ from fp32's", 100 * scores.edits.rate()));
  return scores;
}

}  // namespace

TaskCheck recognition_check() {
  return {.task = kRecognize,
          .samples = kSpeechSamples,
          .load = load_recognition,
          .score = score_transcripts,
          .counts_words = true,
          .brief_calls = kCallsToTranscribeSentence,
          .wanted_by_export = [](const Outcome& brief) {
            return has_built_in_words(brief.text) ? std::optional(brief) : std::nullopt;
          }};
}

}  // namespace voxport
