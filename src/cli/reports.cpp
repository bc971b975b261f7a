#include "cli/reports.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/os/file_status.h"
#include "cli/console.h"
#include "cli/spelling.h"

namespace voxport {
namespace {

// Differences are recorded only for a graph that passed.
std::string check_result(const GraphEntry& graph) {
  if (graph.differences.empty()) return "not checked";
  if (!graph.table.empty()) {
    const OutputDifference& weights = graph.differences[0];
    if (weights.max_difference == 0) return "ok: read back, with the source's weights exactly";
    return fmt("ok: read back, with the source's weights but for rounding ({:.0f} dB)", weights.snr_db.value_or(0));
  }
  if (graph.precision == Precision::fp32) return "ok: exact but for rounding";
  const double needed = lowest_snr_db(graph.precision);
  std::vector<double> ratios;
  for (const OutputDifference& each : graph.differences) {
    // An output of a few numbers is not judged by its ratio.
    if (each.max_difference > 0 && each.snr_db && *each.snr_db >= needed) ratios.push_back(*each.snr_db);
  }
  if (ratios.empty()) return "ok";
  return fmt("ok: signal to noise {:.0f} dB, where {:.0f} dB passes", std::ranges::min(ratios), needed);
}

std::string sentence_report(const Manifest& manifest) {
  std::map<Precision, std::string> lines;
  for (const GraphEntry& graph : manifest.graphs) {
    if (graph.sample_text.empty()) continue;
    const int64_t changed = graph.word_differences.value_or(0);
    std::string& line = lines[graph.precision];
    line = fmt(R"({} {} "{}")", name_of(graph.precision), graph.word_differences ? "transcribes" : "synthesizes",
               graph.sample_text);
    if (!graph.word_differences) continue;
    line += changed == 0 ? ": the same words as the source"
                         : fmt(": {} {} from the source's", changed, changed == 1 ? "word differs" : "words differ");
  }
  std::string text;
  for (const auto& [precision, line] : lines) text += line + '\n';
  return text;
}

std::vector<std::pair<std::string, Timing>> slowest_first(const std::map<std::string, Timing>& timings) {
  std::vector<std::pair<std::string, Timing>> sorted(timings.begin(), timings.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& named) { return named.second.seconds; });
  return sorted;
}

std::string tensor_summary(const Inspection& inspection) {
  std::map<std::string, int64_t> counts;
  for (const auto& tensor : inspection.tensors) ++counts[tensor.dtype];
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [dtype, count] : counts) kinds.push_back(fmt("{} {}", count, dtype));
  return fmt("{}, with {} values", join(kinds), inspection.parameter_count());
}

}  // namespace

std::string text_table(const Table& rows) {
  std::map<size_t, size_t> widths;
  for (const auto& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column) text += fmt("{:{}}", row[column], widths[column] + 2);
    text += row.back() + '\n';
  }
  return printable(text);
}

std::string export_report(const Manifest& manifest, const fs::path& folder) {
  Table rows;
  // Weights that graphs share count for the first.
  std::set<std::string> counted;
  for (const GraphEntry& graph : manifest.graphs) {
    uint64_t bytes = 0;
    for (const std::string& file : graph.files) bytes += counted.insert(file).second ? size_on_disk(folder / file) : 0;
    rows.push_back({graph.files.front(), format_bytes(bytes), check_result(graph)});
  }
  const Usage usage = usage_of(manifest, folder);
  const std::string place = shell_word(folder.string());
  const bool checked =
      std::ranges::none_of(manifest.graphs, [](const GraphEntry& graph) { return graph.differences.empty(); });
  std::string sentences = sentence_report(manifest);
  if (checked && !manifest.graphs.at(0).table.empty()) {
    sentences = fmt("To run these weights beside the source's, and compare their words: voxport verify {}\n", place);
  } else if (checked && usage.compares_words && sentences.empty()) {
    sentences =
        fmt("No words were compared, as the source model does not understand the English test sentence.\n"
            "To compare them on speech of your own: voxport verify {} --audio FILE\n",
            place);
  }
  const std::string verdict = checked ? "The check passed." : fmt("Not checked; voxport verify {} does that.", place);

  const std::map<std::string_view, std::string> commands = {
      {kRecognize.name, fmt("voxport transcribe FILE -m {}", place)},
      {kSynthesize.name, fmt("voxport speak TEXT -m {} -o speech.wav", place)}};
  Table ways;
  if (const auto command = commands.find(usage.task); command != commands.end())
    ways.push_back({"  Command", command->second});
  ways.push_back({"  Python", usage.python});
  return text_table(rows) + (sentences.empty() ? "" : '\n' + printable(sentences)) +
         printable(fmt("\n{} The files are in {}. To load them:\n", verdict, folder)) + text_table(ways);
}

namespace {

// With the rows that every evaluation has.
std::string evaluation_table(Table rows, const auto& evaluation) {
  rows.push_back(
      {"Recordings", fmt("{} of {}", evaluation.items.size() - evaluation.failures, evaluation.items.size())});
  rows.push_back({"Audio", fmt("{:.1f} s", evaluation.audio_seconds)});
  rows.push_back({"Compute", fmt("{:.1f} s, {:.1f} times real time", evaluation.compute_seconds,
                                 evaluation.audio_seconds / evaluation.compute_seconds)});
  return text_table(rows);
}

}  // namespace

std::string evaluation_report(const Evaluation& evaluation) {
  return evaluation_table(
      {{"WER", fmt("{:.2f}%", 100 * evaluation.wer)}, {"CER", fmt("{:.2f}%", 100 * evaluation.cer)}}, evaluation);
}

std::string evaluation_report(const SpeakerEvaluation& evaluation) {
  const SpeakerErrors& errors = evaluation.errors;
  const auto percent = [&](double seconds) { return fmt("{:.2f}%", 100 * errors.share(seconds)); };
  return evaluation_table(
      {{"DER", fmt("{:.2f}%", 100 * errors.rate())},
       {"  Missed", percent(errors.missed)},
       {"  False alarm", percent(errors.false_alarm)},
       {"  Confusion", percent(errors.confusion)},
       {"Right count", fmt("{} of {}", evaluation.right_counts, evaluation.items.size() - evaluation.failures)}},
      evaluation);
}

std::string inspection_report(const Inspection& inspection, bool list_tensors) {
  Table rows;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) rows.push_back({name, value});
  };
  const auto add_section = [&](const char* title, const Facts& facts) {
    if (!facts.empty()) rows.push_back({title});
    for (const auto& [name, value] : facts) rows.push_back({"  " + name, value});
  };
  const ModelFacts& facts = inspection.facts;
  add("Family", inspection.family.empty() ? "unknown" : inspection.family);
  add("Weights", inspection.weights_name);
  if (!inspection.tensors.empty()) add("Tensors", tensor_summary(inspection));
  if (facts.vocabulary_size > 0) add("Vocabulary", fmt("{} tokens", facts.vocabulary_size));
  add("Licence", facts.license);
  add("Credit", facts.credit);
  add("Pickled, not run", join(inspection.inert_globals));
  add_section("Config", facts.config);
  add_section("Front end", facts.front_end);

  Table details;
  if (const auto& bundle = inspection.bundle) {
    add("Format", bundle->format);
    add("Layout", bundle->layout);
    add("Source", bundle->source);
    add("Revision", bundle->revision);
    add("Made by", bundle->producer);
    for (const GraphEntry& graph : bundle->graphs) {
      details.push_back({graph.files.front(), std::string(name_of(graph.precision)), check_result(graph)});
    }
  }
  if (list_tensors) {
    for (const auto& tensor : inspection.tensors) {
      details.push_back({tensor.name, tensor.dtype, to_string(tensor.sizes)});
    }
  }
  return text_table(rows) + (details.empty() ? "" : '\n' + text_table(details));
}

std::string profile_report(const Profile& profile) {
  constexpr double kLeastShare = 0.002;
  Table rows = {{"Stage and operation", "Seconds", "  Share", "    Calls"}};
  const auto add_row = [&](const std::string& name, const Timing& timing) {
    rows.push_back({name, fmt("{:7.3f}", timing.seconds), fmt("{:6.1f}%", 100 * timing.seconds / profile.seconds),
                    timing.calls > 0 ? fmt("{:9}", timing.calls) : ""});
  };
  std::map<std::string, Timing> stages;
  for (const auto& [name, stage] : profile.stages) stages[name] = stage.own;
  for (const auto& [name, timing] : slowest_first(stages)) {
    add_row(name, timing);
    Timing rest;
    for (const auto& [operation, spent] : slowest_first(profile.stages.at(name).operations)) {
      if (spent.seconds >= kLeastShare * profile.seconds) {
        add_row("  " + operation, spent);
      } else {
        rest = {.calls = rest.calls + spent.calls, .seconds = rest.seconds + spent.seconds};
      }
    }
    if (rest.calls > 0) add_row("  others", rest);
  }
  add_row("from start to end", {.seconds = profile.seconds});
  return text_table(rows);
}

std::string cache_report(std::span<const CachedModel> models) {
  Table cached = {{"IN THE CACHE", "SIZE", "REVISION"}};
  for (const CachedModel& model : models) {
    cached.push_back(
        {model.id, format_bytes(model.bytes), model.revisions.empty() ? model.commit : join(model.revisions)});
  }
  Table names = {{"SHORT NAME", "HUB ID"}};
  for (const ShortName& entry : short_names()) {
    names.push_back(
        {std::string(entry.name), fmt("{}{}{}", entry.id, entry.revision.empty() ? "" : " at ", entry.revision)});
  }
  return text_table(names) + '\n' + (models.empty() ? "The cache is empty.\n" : text_table(cached));
}

}  // namespace voxport
