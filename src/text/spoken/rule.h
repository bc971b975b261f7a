// What the rules that spell out English are made of: patterns with named parts, tables, and tests of the context.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/unicode/pattern.h"

namespace voxport::spoken {

// Entries are "written=said", with commas between them. What is said may be "singular/plural".
class Table {
 public:
  // `entries` must outlive it.
  explicit Table(std::string_view entries);

  std::string said(std::string_view written, bool plural = false) const;
  bool has(std::string_view written) const { return forms_.contains(written); }
  // A group for a pattern. An entry comes before those that it starts with.
  std::string group() const;

 private:
  std::map<std::string_view, std::vector<std::string_view>, std::greater<>> forms_;
};

// In `expression`, \d is an ASCII digit, « and » are the edges of a number, and these names stand for parts:
//   {number}   with any commas and decimals
//   {month}    its name or abbreviation, as a group
//   {day}      of a month, as a group, with any "th"
//   {start}    the start of the paragraph or of a sentence
//   {opener}   a capitalized word that starts sentences and is no name, such as "Then"
//   {counted}  what follows an amount: a space and a plural or a unit, or a sign such as "%"
//   {label}    a word that numbers what it names, such as "page"
Pattern english_pattern(std::string expression);

// Whether the last few words before the match end as `ending` says, which closes with \z.
bool follows(const Match& match, const Pattern& ending);
// For an abbreviation that has just been read with its dot: the dot, if it also ends a sentence.
std::string full_stop(const Match& match);
// `words`, with a space on each side on which the match touches a letter, as in "mp3".
std::string set_apart(const Match& match, std::string_view words);
inline std::string unchanged(const Match& match) { return std::string(match[0]); }

// Replacements that are made one after another, so each sees what the ones before it left.
class Rules {
 public:
  using Replacement = std::function<std::string(const Match&)>;

  void add(const std::string& expression, Replacement say);
  void add(const std::string& expression, std::string_view words);
  std::string apply(std::string text) const;

 private:
  std::vector<std::pair<Pattern, Replacement>> rules_;
};

// Each is in the file of its name.
void add_addresses(Rules& rules);
void add_capitals(Rules& rules);
void add_roman_numerals(Rules& rules);
void add_abbreviations(Rules& rules);
void add_telephone_numbers(Rules& rules);
void add_dates(Rules& rules, bool day_first);
void add_amounts(Rules& rules);

}  // namespace voxport::spoken
