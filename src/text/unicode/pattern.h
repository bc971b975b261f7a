// Regular expressions over UTF-8, in Perl's syntax, with Unicode's letters and word boundaries.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace voxport {

struct Match {
  // The whole match, then each group; empty for one that took no part.
  std::vector<std::string_view> groups;
  std::string_view before;
  std::string_view after;

  std::string_view operator[](size_t group) const { return groups.at(group); }
};

// Several threads may use one at once. Every `text` must be valid UTF-8.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  bool starts(std::string_view text) const;
  bool occurs_in(std::string_view text) const;
  // From left to right, without empty matches.
  void for_each(std::string_view text, const std::function<void(const Match&)>& found) const;
  std::string replace(std::string_view text, const std::function<std::string(const Match&)>& replacement) const;
  std::string replace(std::string_view text, std::string_view replacement) const;

 private:
  bool find(std::string_view text, size_t from, unsigned options, Match& match) const;

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace voxport
