#include "pipeline/transcribe/speaker_evaluation.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files/text_file.h"
#include "base/stopwatch.h"
#include "pipeline/jobs/input_files.h"
#include "pipeline/transcribe/transcript_format.h"

namespace voxport {
namespace {

using TurnsByRecording = std::map<std::string, std::vector<Turn>>;

TurnsByRecording read_rttm(const fs::path& file) {
  const std::string text = read_text(file);
  return with_context(file.string(), [&] { return parse_rttm(text); });
}

// By the name that an RTTM has for each.
std::map<std::string, fs::path> recordings_beside(const fs::path& rttm) {
  std::map<std::string, fs::path> found;
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(rttm.has_parent_path() ? rttm.parent_path() : "."))
    files.insert(file);
  for (const fs::path& file : files) {
    if (is_of_kind(file, kRecordings)) found.try_emplace(rttm_name_of(file), rttm.parent_path() / file.filename());
  }
  return found;
}

void add_rttm(const fs::path& rttm, const std::map<std::string, fs::path>& beside,
              std::vector<LabelledRecording>& labelled) {
  TurnsByRecording all = read_rttm(rttm);
  const std::string own_name = rttm_name_of(rttm);
  if (all.size() <= 1 && beside.contains(own_name)) {
    return labelled.push_back({beside.at(own_name), {}, all.empty() ? std::vector<Turn>() : all.begin()->second});
  }
  require(!all.empty(), "{} has no turns, and there is no recording of its name beside it", rttm);
  for (auto& [name, turns] : all) {
    require(beside.contains(name),
            "there is no recording called {} beside {}; put it there, or give a manifest with audio_filepath and "
            "rttm_filepath",
            name, rttm);
    labelled.push_back({beside.at(name), {}, std::move(turns)});
  }
}

LabelledRecording labelled_item(const ManifestItem& item) {
  require(!item.rttm.empty(), "the row of {} lacks the rttm_filepath that others have", item.file);
  const TurnsByRecording all = read_rttm(item.rttm);
  const auto own = all.size() > 1 ? all.find(rttm_name_of(item.file)) : all.begin();
  require(all.size() <= 1 || own != all.end(), "{} has the turns of several recordings, but none of {}", item.rttm,
          item.file.stem());
  LabelledRecording labelled{item.file, item.range};
  for (Turn turn : all.empty() ? std::vector<Turn>() : own->second) {
    turn.start = std::max(turn.start - item.range.offset, 0.0);
    turn.end = std::min(turn.end - item.range.offset, item.range.duration.value_or(INFINITY));
    if (turn.start < turn.end) labelled.turns.push_back(std::move(turn));
  }
  return labelled;
}

void add_rates(const SpeakerErrors& errors, nlohmann::ordered_json& object) {
  object["der"] = errors.rate();
  object["missed"] = errors.share(errors.missed);
  object["false_alarm"] = errors.share(errors.false_alarm);
  object["confusion"] = errors.share(errors.confusion);
  object["speech_seconds"] = rounded(errors.speech);
}

}  // namespace

std::vector<LabelledRecording> read_labelled_recordings(const fs::path& path, Monitor& monitor) {
  std::vector<LabelledRecording> labelled;
  std::error_code unreadable;
  const bool is_folder = fs::is_directory(path, unreadable);
  if (is_folder || ascii_lower(path.extension().string()) == ".rttm") {
    std::map<fs::path, std::map<std::string, fs::path>> folders;
    for (const fs::path& rttm : is_folder ? files_below(path, {".rttm", "RTTM file"}) : std::vector{path}) {
      monitor.throw_if_cancelled();
      require(fs::exists(rttm, unreadable), "there is no file {}", rttm);
      const auto [folder, is_new] = folders.try_emplace(rttm.parent_path());
      if (is_new) folder->second = recordings_beside(rttm);
      add_rttm(rttm, folder->second, labelled);
    }
    return labelled;
  }
  // A pipe can be read only once, and is left for the reader of texts.
  const std::string content = fs::is_regular_file(path, unreadable) ? read_text(path) : "";
  if (ascii_lower(content).find("rttm") == std::string::npos) return {};
  const auto items =
      with_context(path.string(), [&] { return parse_recording_list(content, path.parent_path(), monitor); });
  if (std::ranges::all_of(items, [](const ManifestItem& item) { return item.rttm.empty(); })) return {};
  std::ranges::transform(items, std::back_inserter(labelled), labelled_item);
  return labelled;
}

SpeakerEvaluation evaluate_turns(const TranscribeFunction& find_turns, std::span<const LabelledRecording> labelled,
                                 const TranscribeOptions& options, Monitor& monitor) {
  std::vector<Recording> recordings;
  for (const LabelledRecording& each : labelled) recordings.push_back(Recording::from_file(each.file, each.range));
  SpeakerEvaluation evaluation;
  const auto score = [&](const TranscribeResult& result) {
    SpeakerEvaluation::Item& item = evaluation.items.emplace_back(result.transcript.file);
    item.error = result.error;
    if (!result.transcript.turns) {
      ++evaluation.failures;
      return;
    }
    const std::vector<Turn>& reference = labelled[result.index].turns;
    item.errors = with_context(item.file, [&] { return speaker_errors(reference, *result.transcript.turns); });
    item.true_speakers = speakers_of(reference).size();
    item.speakers = speakers_of(*result.transcript.turns).size();
    evaluation.errors += item.errors;
    evaluation.right_counts += item.speakers == item.true_speakers ? 1 : 0;
    evaluation.audio_seconds += result.transcript.duration;
  };
  const Stopwatch watch;
  find_turns(recordings, options, monitor, {.finished = score});
  evaluation.compute_seconds = watch.seconds();
  if (evaluation.failures == labelled.size())
    fail("no recording could be read; the first: {}", evaluation.items.at(0).error);
  return evaluation;
}

std::string to_json(const SpeakerEvaluation& evaluation) {
  nlohmann::ordered_json object;
  add_rates(evaluation.errors, object);
  object["right_counts"] = evaluation.right_counts;
  object["audio_seconds"] = evaluation.audio_seconds;
  object["compute_seconds"] = evaluation.compute_seconds;
  object["failures"] = evaluation.failures;
  for (const SpeakerEvaluation::Item& item : evaluation.items) {
    nlohmann::ordered_json entry{{"file", item.file}};
    if (item.error.empty()) {
      add_rates(item.errors, entry);
      entry["true_speakers"] = item.true_speakers;
      entry["speakers"] = item.speakers;
    } else {
      entry["error"] = item.error;
    }
    object["items"].push_back(std::move(entry));
  }
  return json_text(object, /*indent=*/2);
}

}  // namespace voxport
