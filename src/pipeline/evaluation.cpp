#include "pipeline/evaluation.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "base/text_file.h"
#include "text/error_rate.h"
#include "text/language.h"
#include "text/normalize.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

Json parse_object(std::string_view line) {
  constexpr int kMaxDepth = 64;
  const auto check_depth = [](int depth, Json::parse_event_t, Json&) {
    require(depth <= kMaxDepth, "the JSON is nested more than {} deep", +kMaxDepth);
    return true;
  };
  Json object = Json::parse(line, check_depth, /*allow_exceptions=*/false);
  require(object.is_object(), R"(expected one JSON object, such as {{"audio_filepath": "a.wav", "text": "hello"}})");
  return object;
}

// For these two, null is as good as absent.
std::optional<std::string> string_field(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return std::nullopt;
  require(field->is_string(), "expected a string for \"{}\", found {}", key, field->type_name());
  return field->get<std::string>();
}

double seconds_field(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return 0;
  const double seconds = field->is_number() ? field->get<double>() : -1;
  if (seconds < 0) fail("expected a number of seconds, 0 or more, for \"{}\", found {}", key, field->dump());
  return seconds;
}

std::optional<ManifestItem> parse_item(std::string_view line, const fs::path& folder) {
  const Json object = parse_object(line);
  const std::string file = string_field(object, "audio_filepath").value_or("");
  require(!file.empty(), "\"audio_filepath\" is missing");
  require(object.contains("text"), "\"text\" is missing");
  const std::optional<std::string> text = string_field(object, "text");
  if (!text) return std::nullopt;

  ManifestItem item{.file = folder / file, .range = {.offset = seconds_field(object, "offset")}, .text = *text};
  // To NeMo a duration of 0 means all of it.
  if (const double duration = seconds_field(object, "duration"); duration > 0) item.range.duration = duration;
  const std::string language = string_field(object, "lang").value_or("");
  item.language = language_code(language).value_or(language);
  return item;
}

// The language whose rules normalise both texts.
std::string scoring_language(const ManifestItem& item, const RecognitionOptions& options, const Transcript& heard) {
  if (options.translate) return "en";
  for (const std::string* language : {&item.language, &options.language, &heard.language}) {
    if (!language->empty()) return *language;
  }
  return "en";
}

}  // namespace

std::vector<ManifestItem> read_manifest(const fs::path& manifest, Monitor& monitor) {
  const std::string content = read_text(manifest);
  std::vector<ManifestItem> items;
  int64_t number = 0;
  int64_t skipped = 0;
  for (const std::string_view line : split(content, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    std::optional<ManifestItem> item =
        with_context(fmt("{}, line {}", manifest, number), [&] { return parse_item(line, manifest.parent_path()); });
    if (item) {
      items.push_back(std::move(*item));
    } else {
      ++skipped;
    }
  }
  require(!items.empty(), "{} lists no recording with a text to compare against", manifest);
  if (skipped > 0)
    monitor.note(fmt("{}: skipping {} line{} whose text is null", manifest, skipped, skipped == 1 ? "" : "s"));
  return items;
}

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
  const auto start = std::chrono::steady_clock::now();
  transcriber.transcribe(recordings, options, monitor, [&](const TranscribeResult& result) {
    const ManifestItem& item = items[result.index];
    evaluation.items.push_back({result.transcript.file, item.text, result.transcript.text, result.error});
    evaluation.audio_seconds += result.transcript.duration;
    languages.push_back(scoring_language(item, options.recognition, result.transcript));
  });
  evaluation.compute_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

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
    words += word_edits(reference, hypothesis);
    characters += character_edits(reference, hypothesis);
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
    object["items"].push_back(std::move(entry));
  }
  return object.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace voxport
