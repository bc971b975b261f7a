#include "pipeline/jobs/recording_list.h"

#include <algorithm>
#include <set>

#include "base/files/text_file.h"
#include "pipeline/jobs/manifest_rows.h"
#include "text/lists/typed_lines.h"
#include "text/unicode/characters.h"
#include "text/unicode/graphemes.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

// Accents may be composed in a list and apart in the file's name, or the other way round, as after a copy from macOS.
// Common Voice keeps its recordings in clips/, and does not say so in its tables.
std::optional<fs::path> find_file(const fs::path& folder, std::string_view name) {
  if (name.empty()) return std::nullopt;
  std::error_code unreadable;
  for (const fs::path& start : {folder, fs::path(), folder / "clips"}) {
    if (fs::exists(start / name, unreadable)) return start / name;
    const std::string tidy = replace_all(trim_spaces(name), "\\", "/");
    for (const std::string& spelling : {composed(name), decomposed(name), composed(tidy), decomposed(tidy)}) {
      if (!spelling.empty() && fs::exists(start / spelling, unreadable)) return start / spelling;
    }
  }
  return std::nullopt;
}

ManifestItem item_of(const ManifestRow& row, const fs::path& folder) {
  return {.file = find_file(folder, row.file).value_or(folder / row.file),
          .range = row.range,
          .text = row.text.value_or(""),
          .language = language_tag(row.language).value_or(row.language),
          .rttm = row.rttm.empty() ? fs::path() : find_file(folder, row.rttm).value_or(folder / row.rttm)};
}

// A name may have quotes around it or a "#" in it, but unless there is such a file those were added, as Windows' "Copy
// as path" adds quotes. None for a comment, or for the heading of a spreadsheet's one column.
std::optional<fs::path> parse_path(std::string_view line, const fs::path& folder, bool is_first) {
  const std::string_view entry = without_comment(line);
  std::error_code unreadable;
  for (const std::string& name : {unquoted(line), std::string(line), unquoted(entry)}) {
    const std::optional<fs::path> file = find_file(folder, name);
    if (file && !fs::is_directory(*file, unreadable)) return file;
  }
  std::vector<std::string_view> cells = split_outside_quotes(entry, {",", ";", "\t", "|"});
  std::erase_if(cells, [](std::string_view cell) { return unquoted(cell).empty(); });
  if (cells.empty() || (is_first && cells.size() == 1 && is_file_heading(unquoted(cells[0])))) return std::nullopt;
  for (const std::string_view cell : cells) {
    const std::optional<fs::path> file = find_file(folder, unquoted(cell));
    if (!file || fs::is_directory(*file, unreadable)) continue;
    require(cells.size() == 1,
            "it has more than the path {}; a list has one path on each line, and a table needs a header such as "
            "audio_filepath,text",
            unquoted(cell));
    return file;
  }
  return folder / unquoted(entry);
}

}  // namespace

std::vector<ManifestItem> read_manifest(const fs::path& manifest, Monitor& monitor) {
  const std::string content = read_text(manifest);
  std::vector<ManifestItem> items;
  int64_t skipped = 0;
  with_context(manifest.string(), [&] {
    for_each_manifest_row(content, /*with_texts=*/true, [&](const ManifestRow& row) {
      monitor.throw_if_cancelled();
      if (row.text) {
        items.push_back(item_of(row, manifest.parent_path()));
      } else {
        ++skipped;
      }
    });
  });
  require(!items.empty(), "{} lists no recording with a text to compare against", manifest);
  if (skipped > 0) {
    monitor.note(
        fmt("{}: skipping {} line{} whose text is null or an empty cell", manifest, skipped, skipped == 1 ? "" : "s"));
  }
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

std::vector<ManifestItem> parse_recording_list(std::string_view content, const fs::path& folder,
                                               const Monitor& monitor) {
  std::vector<ManifestItem> items;
  if (is_manifest(content)) {
    for_each_manifest_row(content, /*with_texts=*/false, [&](const ManifestRow& row) {
      monitor.throw_if_cancelled();
      items.push_back(item_of(row, folder));
    });
    return items;
  }
  for_each_line(content, [&](std::string_view line) {
    monitor.throw_if_cancelled();
    if (std::optional<fs::path> file = parse_path(line, folder, items.empty()))
      items.push_back({.file = std::move(*file)});
  });
  return items;
}

}  // namespace voxport
