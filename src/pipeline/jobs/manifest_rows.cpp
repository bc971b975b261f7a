#include "pipeline/jobs/manifest_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/files/text_file.h"
#include "text/lists/csv.h"
#include "text/lists/typed_lines.h"
#include "text/unicode/characters.h"
#include "text/unicode/graphemes.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

using Json = nlohmann::json;
using UseRow = std::function<void(ManifestRow)>;

// Rows -----------------------------------------------------------------------------------------------------------

// For these two, null is as good as absent.
std::optional<std::string> string_field(const Json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return std::nullopt;
  require(field->is_string(), "expected a string for \"{}\", found {}", key, field->type_name());
  return field->get<std::string>();
}

// Negative if it is no number. Spreadsheets that put semicolons between cells put a comma before the decimals.
double seconds_in(std::string_view text, bool decimal_comma) {
  static const Pattern two_ways(R"([1-9]\d{0,2},\d{3}$)");
  static const Pattern grouped(R"(\d{1,3}(?:(,\d{3})+\.\d*|(\.\d{3})+,\d*|( \d{3})+([.,]\d*)?)$)");
  require(decimal_comma || !two_ways.starts(text), "the comma in {} may mark decimals or thousands; write {} or {}",
          text, replace_all(text, ",", "."), replace_all(text, ",", ""));
  std::string number(text);
  if (grouped.starts(text)) std::erase(number, text[text.find_first_of(",. ")]);
  return parse_number(replace_all(number, ",", ".")).value_or(-1);
}

double seconds_field(const Json& object, const char* key, bool decimal_comma) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return 0;
  double seconds = field->is_number() ? field->get<double>() : -1;
  if (field->is_string()) {
    const std::string text = folded(trim_spaces(field->get_ref<const std::string&>()), /*strip_accents=*/false);
    seconds = text.empty() ? 0 : seconds_in(text, decimal_comma);
  }
  if (seconds >= 0 && std::isfinite(seconds)) return seconds;
  fail("expected a number of seconds, 0 or more, for \"{}\", found {}", key, field->dump());
}

ManifestRow row_of(const Json& object, bool with_text, bool decimal_comma = false) {
  ManifestRow row{.file = string_field(object, "audio_filepath").value_or(""),
                  .range = {.offset = seconds_field(object, "offset", decimal_comma)},
                  .language = std::string(trim_spaces(string_field(object, "lang").value_or(""))),
                  .rttm = string_field(object, "rttm_filepath").value_or("")};
  require(!row.file.empty(), "\"audio_filepath\" is missing");
  // To NeMo a duration of 0 means all of it.
  if (const double duration = seconds_field(object, "duration", decimal_comma); duration > 0)
    row.range.duration = duration;
  require(!with_text || object.contains("text"), "\"text\" is missing");
  if (with_text) row.text = string_field(object, "text");
  return row;
}

// JSON -----------------------------------------------------------------------------------------------------------

constexpr std::string_view kExpected = R"(one JSON object, such as {"audio_filepath": "a.wav", "text": "hello"})";

// Of an array, `take_item` is given each item, which is then dropped.
Json parse_json(std::string_view text, std::string_view expected,
                const std::function<void(const Json&)>& take_item = {}) {
  constexpr int kMaxDepth = 64;
  const auto visit = [&](int depth, Json::parse_event_t event, const Json& value) {
    require(depth <= kMaxDepth, "the JSON is nested more than {} deep", +kMaxDepth);
    const bool begins = event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start;
    if (!take_item || depth != 1 || begins) return true;
    take_item(value);
    return false;
  };
  size_t fault = 0;
  try {
    Json value = Json::parse(text, visit, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    if (take_item ? value.is_array() : value.is_object()) return value;
  } catch (const Json::parse_error& error) {
    fault = std::min(error.byte, text.size());
  }
  constexpr size_t kShownBefore = 15;
  const auto line_ends = std::ranges::count(text.substr(0, fault), '\n');
  fail("expected {}; it goes wrong {}near '{:.30}'", expected,
       line_ends > 0 ? fmt("in its line {}, ", line_ends + 1) : "",
       replace_all(repair_utf8(text.substr(fault - std::min(fault, kShownBefore), 200)), "\n", " "));
}

bool is_comment(std::string_view line) { return line.starts_with('#') || line.starts_with("//"); }

// From its first line that is neither blank nor a comment.
std::string_view after_comments(std::string_view content) {
  content = trim(content);
  while (is_comment(content)) content = trim(content.substr(std::min(content.find('\n'), content.size())));
  return content;
}

// A file's name may start with a bracket too.
bool is_json(std::string_view content) {
  static const Pattern opening(R"((\[\s*)?\{\s*["'])");
  return opening.starts(repair_utf8(after_comments(content).substr(0, 200))) ||
         content.find("\"audio_filepath\":") != content.npos;
}

void read_json_array(std::string_view content, bool with_texts, const UseRow& use) {
  int64_t number = 0;
  parse_json(content, "a JSON array of objects", [&](const Json& item) {
    with_context(fmt("item {}", ++number), [&] {
      require(item.is_object(), "expected {}, found {}", kExpected, item.type_name());
      use(row_of(item, with_texts));
    });
  });
}

void read_json_lines(std::string_view content, bool with_texts, const UseRow& use) {
  std::string unfinished;  // An object that is spread over lines, as jq prints it.
  for_each_line(content, [&](std::string_view whole_line) {
    std::string_view line = trim_spaces(whole_line);
    if (is_comment(line)) return;
    const bool goes_on = unfinished.empty() ? line == "{" : !whole_line.starts_with('}');
    if (!goes_on && line.ends_with(',')) line.remove_suffix(1);
    unfinished += line;
    if (goes_on) return;
    const std::string expected =
        fmt("{}{}", kExpected, unfinished.starts_with('{') ? "" : ", or a table's header, such as audio_filepath,text");
    use(row_of(parse_json(std::exchange(unfinished, {}), expected), with_texts));
  });
  require(unfinished.empty(), "the last object has no closing brace at the start of a line");
}

// Tables ---------------------------------------------------------------------------------------------------------

struct Column {
  const char* key;
  std::string_view headings;  // In the form of plain_heading. Of several in one table, the first here is taken.
};

// Beside NeMo's, the names of Common Voice, of Hugging Face's audio folders, and those that people choose.
constexpr auto kColumns = std::to_array<Column>({
    {"audio_filepath", "audiofilepath audiopath audiofile filepath path filename file wavfilename wav audio recording"},
    {"text", "text sentence transcription transcript reference"},
    {"rttm_filepath", "rttmfilepath rttmpath rttmfile rttm"},
    {"lang", "lang language locale"},
    {"offset", "offset offsets offsetsec offsetseconds start starts startsec startseconds starttime"},
    {"duration", "duration durations durationsec durationseconds"},
    {"end", "end ends endsec endseconds endtime"},
});

// "Duration (s)" gives "durations".
std::string plain_heading(std::string_view heading) {
  std::string plain = ascii_lower(heading);
  std::erase_if(plain, [](char c) { return std::string_view(" _-()[]#").find(c) != std::string_view::npos; });
  return plain;
}

std::optional<size_t> find_column(const std::vector<std::string>& header, const Column& column) {
  for (const std::string_view heading : split(column.headings, ' ')) {
    const auto found = std::ranges::find(header, heading, plain_heading);
    if (found == header.end()) continue;
    require(std::ranges::count(header, heading, plain_heading) == 1, "the table has two columns called '{}'", *found);
    return found - header.begin();
  }
  return std::nullopt;
}

struct Table {
  CsvReader rows;  // Those below the header.
  std::vector<std::string> header;
};

bool is_header(const std::vector<std::string>& cells) {
  // NumPy writes "# " before a header, and a column of numbers may be called "#".
  if (cells[0].starts_with('#') && cells[0] != "#") return cells.size() > 1 && is_file_heading(cells[0]);
  return cells.size() > 1 && std::ranges::any_of(cells, is_file_heading);
}

// The header may come after a title, or after the "sep=;" that Excel reads.
std::optional<Table> find_table(std::string_view content) {
  constexpr int kMostRowsAbove = 50;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    CsvReader rows(content, delimiter);
    for (int above = 0; above <= kMostRowsAbove; ++above) {
      std::optional<CsvRow> row = rows.next();
      if (!row) break;
      if (is_header(row->cells)) return Table{rows, std::move(row->cells)};
    }
  }
  return std::nullopt;
}

ManifestRow row_of_cells(const Json& cells, bool with_text, bool decimal_comma) {
  ManifestRow row = row_of(cells, with_text, decimal_comma);
  if (const double end = seconds_field(cells, "end", decimal_comma); end > 0 && !row.range.duration) {
    require(end > row.range.offset, "the end, {} s, is not after the start", end);
    row.range.duration = end - row.range.offset;
  }
  return row;
}

void read_table(Table table, bool with_texts, const UseRow& use) {
  std::vector<std::pair<const char*, size_t>> places;
  for (const Column& column : kColumns) {
    if (const std::optional<size_t> place = find_column(table.header, column)) places.emplace_back(column.key, *place);
  }
  require(!with_texts || find_column(table.header, kColumns[1]), "the table has no column called text; it has {}",
          join(table.header));
  while (const std::optional<CsvRow> row = table.rows.next()) {
    const std::vector<std::string>& cells = row->cells;
    // A column of numbers may have "#1" in it.
    const bool comment = cells[0].starts_with('#') && cells[0].find_first_of("0123456789") != 1;
    if (comment || cells == table.header) continue;
    with_context(fmt("line {}", row->line), [&] {
      require(cells.size() <= table.header.size(),
              "it has {} cells, and the header {}; put quotes around a text that has '{}' in it", cells.size(),
              table.header.size(), table.rows.delimiter());
      Json object = Json::object();
      for (const auto& [key, place] : places)
        object[key] = place < cells.size() && !cells[place].empty() ? Json(cells[place]) : Json();
      use(row_of_cells(object, with_texts, /*decimal_comma=*/table.rows.delimiter() == ';'));
    });
  }
}

}  // namespace

bool is_manifest(std::string_view content) { return is_json(content) || find_table(content); }

bool is_file_heading(std::string_view heading) {
  static const std::vector<std::string_view> known = split(kColumns[0].headings, ' ');
  return std::ranges::count(known, plain_heading(heading)) > 0;
}

void for_each_manifest_row(std::string_view content, bool with_texts, const UseRow& use) {
  if (std::optional<Table> table = is_json(content) ? std::nullopt : find_table(content)) {
    read_table(std::move(*table), with_texts, use);
  } else if (const std::string_view json = after_comments(content); json.starts_with('[')) {
    read_json_array(json, with_texts, use);
  } else {
    read_json_lines(content, with_texts, use);
  }
}

}  // namespace voxport
