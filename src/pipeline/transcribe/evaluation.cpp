#include "pipeline/transcribe/evaluation.h"

#include <nlohmann/json.hpp>

#include "base/stopwatch.h"
#include "pipeline/transcribe/transcript_format.h"
#include "text/scoring/error_rate.h"
#include "text/scoring/normalize.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

// The language whose rules normalise both texts.
std::string scoring_language(const ManifestItem& item, const RecognitionOptions& options,
                             const Transcript& transcript) {
  if (options.translate) return "en";
  for (const std::string* language : {&item.language, &options.language, &transcript.language}) {
    if (!language->empty()) return *language;
  }
  return "en";
}

}  // namespace

Evaluation evaluate(const Transcriber& transcriber, std::span<const ManifestItem> items,
                    const TranscribeOptions& options, Monitor& monitor) {
  require(!items.empty(), "there is nothing to evaluate");
  std::vector<Recording> recordings;
  for (const ManifestItem& item : items) {
    recordings.push_back(Recording::from_file(item.file, item.range));
    recordings.back().language_hint = item.language;
  }

  Evaluation evaluation;
  std::vector<std::string> languages;
  const Stopwatch watch;
  transcriber.transcribe(recordings, options, monitor, {.finished = [&](const TranscribeResult& result) {
                           const ManifestItem& item = items[result.index];
                           evaluation.items.push_back({result.transcript.file, item.text, result.transcript.text,
                                                       result.error, result.transcript.warnings});
                           evaluation.audio_seconds += result.transcript.duration;
                           languages.push_back(scoring_language(item, options.recognition, result.transcript));
                         }});
  evaluation.compute_seconds = watch.seconds();

  EditCounts words;
  EditCounts characters;
  for (size_t index = 0; index < items.size(); ++index) {
    monitor.throw_if_cancelled();
    const EvaluatedItem& item = evaluation.items[index];
    if (!item.error.empty()) {
      ++evaluation.failures;
      continue;
    }
    const std::string reference = normalize_for_scoring(item.reference, languages[index]);
    const std::string hypothesis = normalize_for_scoring(item.hypothesis, languages[index]);
    words += word_edits(reference, hypothesis, monitor);
    characters += character_edits(reference, hypothesis, monitor);
  }
  require(evaluation.failures < items.size(), "no recording could be transcribed; the first: {}",
          evaluation.items[0].error);
  evaluation.wer = words.rate();
  evaluation.cer = characters.rate();
  return evaluation;
}

std::string to_json(const Evaluation& evaluation) {
  Json object{{"wer", evaluation.wer},
              {"cer", evaluation.cer},
              {"audio_seconds", evaluation.audio_seconds},
              {"compute_seconds", evaluation.compute_seconds},
              {"failures", evaluation.failures},
              {"items", Json::array()}};
  for (const EvaluatedItem& item : evaluation.items) {
    Json entry{{"file", item.file}, {"reference", item.reference}, {"hypothesis", item.hypothesis}};
    if (!item.error.empty()) entry["error"] = item.error;
    entry["warnings"] = json_of(item.warnings);
    object["items"].push_back(std::move(entry));
  }
  return json_text(object, /*indent=*/2);
}

}  // namespace voxport
