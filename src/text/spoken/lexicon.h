// A user's respellings of the words that a voice gets wrong.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/format.h"

namespace voxport {

class Lexicon {
 public:
  // Each line is a word or phrase, a tab or "=", and what to say in its place; either may be in quotes. "#" starts a
  // comment.
  static Lexicon parse(std::string_view text);
  static Lexicon read(const fs::path& file);

  // Replaces whole words, the longest entry first. An entry with a capital matches only as it is written.
  std::string apply(std::string_view text) const;

 private:
  std::map<std::u32string, std::string, std::less<>> respellings_;
  std::set<size_t, std::greater<>> lengths_;
};

}  // namespace voxport
