#include "pipeline/align/given_text.h"

#include <algorithm>
#include <utility>

#include "checkpoint/config/config.h"
#include "pipeline/transcribe/transcript.h"
#include "text/lists/typed_lines.h"
#include "text/spoken/markdown.h"
#include "text/unicode/pattern.h"
#include "text/unicode/sentences.h"

namespace voxport {
namespace {

using Passages = std::vector<GivenPassage>;

// What a transcript has before a line's words: a time, a track or a channel.
std::string without_place(std::string_view line) {
  static const Pattern place(R"(\A(?:[\[(](?:\d+:)+\d\d(?:[.,]\d+)?[\])]\s*)?(?:\[\d+(?:\.\d+)?\] )?)");
  return place.replace(trim(line), "");
}

// Takes "Ann:" off the start of a line, and returns the name.
std::string take_name(std::string& line) {
  static const Pattern label(
      R"(\A([\p{Lu}\p{Lo}][\p{L}\p{M}\d_'’.-]{0,30}(?: [\p{Lu}\p{Lo}\d][\p{L}\p{M}\d'’.-]{0,30}){0,3})(?::(?:\s+|\z)|：))");
  std::string name;
  line = label.replace(line, [&](const Match& match) {
    name = match[1];
    return "";
  });
  return name;
}

// A colon is also punctuation, so such words are names only where most of the parts start with one.
void take_names(Passages& parts, size_t count) {
  const auto has_name = [](GivenPassage part) { return !take_name(part.text).empty(); };
  if (2 * static_cast<size_t>(std::ranges::count_if(parts, has_name)) <= count) return;
  std::string speaker;
  for (GivenPassage& part : parts) {
    if (std::string name = take_name(part.text); !name.empty()) {
      speaker = std::move(name);
      if (!part.cue_lines.empty()) take_name(part.cue_lines[0]);
    }
    if (part.speaker.empty()) part.speaker = speaker;
    std::erase(part.cue_lines, "");
  }
}

void add_sentences(const GivenPassage& block, Passages& passages) {
  for (const std::string& paragraph : split_paragraphs(block.text)) {
    for (const std::string_view sentence : split_sentences(paragraph))
      passages.push_back({std::string(sentence), block.speaker});
  }
}

Passages of_prose(std::string_view content) {
  static const Pattern markdown(R"((?m)^(?:#+ |\*\*))");
  static const Pattern own_title(R"(\A\s*# .*\n(?=\s*\*\*\[\d))");
  const std::string plain =
      markdown.occurs_in(content) ? without_markdown(own_title.replace(content, "")) : std::string(content);
  Passages lines;
  size_t paragraphs = 0;
  for (const std::string_view line : split(plain, '\n')) {
    paragraphs += !trim(line).empty() && (lines.empty() || lines.back().text.empty()) ? 1 : 0;
    lines.push_back({without_place(line)});
  }
  // One name among many lines is more likely a heading.
  constexpr size_t kLinesInTurn = 8;
  take_names(lines, std::max(paragraphs, lines.size() / kLinesInTurn));

  Passages passages;
  GivenPassage block;
  for (const GivenPassage& line : lines) {
    if (line.speaker != block.speaker) add_sentences(std::exchange(block, {"", line.speaker}), passages);
    block.text += line.text + '\n';
  }
  add_sentences(block, passages);
  return passages;
}

// Without its tags and styles. The name in a voice's tag goes to `speaker`.
std::string cue_text(std::string_view line, std::string& speaker) {
  static const Pattern markup(
      R"(<v(?:\.\S+)?\s+([^>]*)>|(?i:</?(?:[ibusvc]|font|lang|ruby|rt)(?:[\s.][^>]*)?>)|<[\d:.]+>|\{\\[^}]*\})");
  const auto unescaped = [](std::string text) {
    for (const auto& [entity, character] : {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&nbsp;", " "}, {"&amp;", "&"}})
      text = replace_all(text, entity, character);
    return std::string(trim(one_line(as_seen(text))));
  };
  return unescaped(markup.replace(line, [&](const Match& tag) {
    if (!tag[1].empty()) speaker = unescaped(std::string(tag[1]));
    return "";
  }));
}

const Pattern& cue_times_pattern() {
  static const Pattern times(R"((?m)^\h*\d+:[\d:.,]+\h*-{1,2}>\h*\d+:\d)");
  return times;
}

// SRT or WebVTT. Their times are not read.
Passages of_subtitles(std::string_view content) {
  const std::vector<std::string_view> lines = split(content, '\n');
  Passages cues;
  bool in_cue = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool numbers_next =
        parse_integer(trim(lines[i])) && i + 1 < lines.size() && cue_times_pattern().starts(lines[i + 1]);
    if (cue_times_pattern().starts(lines[i])) {
      cues.emplace_back();
      in_cue = true;
    } else if (numbers_next || (trim(lines[i]).empty() && (!in_cue || !cues.back().text.empty()))) {
      in_cue = false;
    } else if (in_cue) {
      GivenPassage& cue = cues.back();
      const std::string text = cue_text(lines[i], cue.speaker);
      append_text(cue.text, cue.cue_lines.emplace_back(cue.text.empty() ? without_place(text) : text));
      std::erase(cue.cue_lines, "");
    }
  }
  take_names(cues, cues.size());
  return cues;
}

Passages of_json(std::string_view content) {
  Passages passages;
  for (const Config& segment : Config::parse_json(content, "the transcript")["segments"].items())
    add_sentences({segment["text"].text(), segment["speaker"].text_or("")}, passages);
  return passages;
}

Passages of_table(std::string_view content) {
  const std::vector<std::string_view> rows = split(trim(content), '\n');
  const std::vector<std::string_view> header = split(rows[0], '\t');
  Passages passages;
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::vector<std::string_view> cells = split(row, '\t');
    const auto cell = [&](std::string_view name) {
      const auto column = static_cast<size_t>(std::ranges::find(header, name) - header.begin());
      const std::string_view text = column < std::min(cells.size(), header.size()) ? cells[column] : "";
      const bool is_quoted = text.size() > 1 && text.starts_with('"') && text.ends_with('"');
      return is_quoted ? replace_all(text.substr(1, text.size() - 2), "\"\"", "\"") : std::string(text);
    };
    add_sentences({cell("text"), cell("speaker")}, passages);
  }
  return passages;
}

}  // namespace

std::vector<GivenPassage> parse_given_text(std::string_view content) {
  static const Pattern json(R"(\s*\{\s*")");
  require(content.size() <= kMostAlignedBytes, "the text is longer than the limit of {}",
          format_bytes(kMostAlignedBytes));
  const std::string text = as_seen(content);
  const auto parse = json.starts(text)                        ? of_json
                     : trim(text).starts_with("start\tend\t") ? of_table
                     : cue_times_pattern().occurs_in(text)    ? of_subtitles
                                                              : of_prose;
  // A cue's word joiners keep its text from being taken for a tag.
  Passages passages = parse(parse == of_subtitles ? content : text);
  std::erase_if(passages,
                [](const GivenPassage& each) { return each.cue_lines.empty() && !has_something_to_say(each.text); });
  require(std::ranges::any_of(passages, has_something_to_say, &GivenPassage::text), "the text has no words");
  return passages;
}

}  // namespace voxport
