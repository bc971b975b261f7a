#include "pipeline/recording_list.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/text_file.h"
#include "text/characters.h"
#include "text/graphemes.h"
#include "text/language.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

Json parse_object(std::string_view line) {
  constexpr int kMaxDepth = 64;
  const auto check_depth = [](int depth, Json::parse_event_t, Json&) {
    require(depth <= kMaxDepth, "the JSON is nested more than {} deep", +kMaxDepth);
    return true;
  };
  std::string_view found = line;
  try {
    Json object = Json::parse(line, check_depth);
    if (object.is_object()) return object;
  } catch (const Json::parse_error& error) {
    constexpr size_t kShownBefore = 15;
    found.remove_prefix(std::clamp(error.byte, kShownBefore, line.size() + kShownBefore) - kShownBefore);
  }
  fail(
      R"(expected one JSON object, such as {{"audio_filepath": "a.wav", "text": "hello"}}; it goes wrong near '{:.30}')",
      repair_utf8(found));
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

// Accents may be composed in a list and apart in the file's name, or the other way round, as after a copy from macOS.
std::optional<fs::path> find_file(const fs::path& folder, std::string_view name) {
  std::error_code unreadable;
  for (const fs::path& start : {folder, fs::path()}) {
    for (const std::string& spelling : {std::string(name), composed(name), decomposed(name)}) {
      if (fs::exists(start / spelling, unreadable)) return start / spelling;
    }
  }
  return std::nullopt;
}

ManifestItem parse_item(const Json& object, const fs::path& folder) {
  const std::string file = string_field(object, "audio_filepath").value_or("");
  require(!file.empty(), "\"audio_filepath\" is missing");
  ManifestItem item{.file = find_file(folder, file).value_or(folder / file),
                    .range = {.offset = seconds_field(object, "offset")}};
  // To NeMo a duration of 0 means all of it.
  if (const double duration = seconds_field(object, "duration"); duration > 0) item.range.duration = duration;
  const std::string language = string_field(object, "lang").value_or("");
  item.language = language_code(language).value_or(language);
  return item;
}

// A name may end in a space or be in quotes, but more often those were added, as Windows' "Copy as path" does.
fs::path parse_path(std::string_view line, const fs::path& folder) {
  std::string_view bare = trim_spaces(line);
  if (bare.size() > 2 && bare.starts_with('"') && bare.ends_with('"')) bare = bare.substr(1, bare.size() - 2);
  for (const std::string_view name : {bare, line}) {
    if (std::optional<fs::path> file = find_file(folder, name)) return std::move(*file);
  }
  return folder / bare;
}

void for_each_line(std::string_view content, const std::function<void(std::string_view)>& use) {
  int64_t number = 0;
  for (const std::string_view line : split(content, '\n')) {
    ++number;
    if (!trim_spaces(line).empty()) with_context(fmt("line {}", number), [&] { use(line); });
  }
}

}  // namespace

std::vector<ManifestItem> read_manifest(const fs::path& manifest, Monitor& monitor) {
  const std::string content = read_text(manifest);
  std::vector<ManifestItem> items;
  int64_t skipped = 0;
  with_context(manifest.string(), [&] {
    for_each_line(content, [&](std::string_view line) {
      const Json object = parse_object(trim_spaces(line));
      ManifestItem item = parse_item(object, manifest.parent_path());
      require(object.contains("text"), "\"text\" is missing");
      if (const std::optional<std::string> text = string_field(object, "text")) {
        item.text = *text;
        items.push_back(std::move(item));
      } else {
        ++skipped;
      }
    });
  });
  require(!items.empty(), "{} lists no recording with a text to compare against", manifest);
  if (skipped > 0)
    monitor.note(fmt("{}: skipping {} line{} whose text is null", manifest, skipped, skipped == 1 ? "" : "s"));
  std::set<std::string> unknown;
  for (const ManifestItem& item : items) {
    if (!item.language.empty() && !language_code(item.language)) unknown.insert(item.language);
  }
  if (!unknown.empty()) {
    monitor.note(
        fmt("{}: unknown \"lang\" '{}', which gets only the normalising that all languages share; English is 'en'",
            manifest, join(unknown, "', '")));
  }
  return items;
}

std::vector<ManifestItem> parse_recording_list(std::string_view content, const fs::path& folder) {
  const bool manifest =
      content.find("\"audio_filepath\"") != std::string_view::npos || trim(content).starts_with("{\"");
  std::vector<ManifestItem> items;
  for_each_line(content, [&](std::string_view line) {
    items.push_back(manifest ? parse_item(parse_object(trim_spaces(line)), folder)
                             : ManifestItem{.file = parse_path(line, folder)});
  });
  return items;
}

}  // namespace voxport
