// Favouring names and terms in a search. Hotwords are matched in the text that tokens spell, so every way of cutting
// one into tokens counts, and no tokenizer is needed.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace voxport {

constexpr size_t kMaxHotwords = 10000;
constexpr size_t kMaxHotwordBytes = 200;

// What a model's tokens can write. Its tables are made on first use.
class Speller {
 public:
  // `text_of` gives the bytes that a token adds to a text: none for a blank, or for one that is never chosen.
  Speller(int64_t tokens, std::function<std::string(int64_t)> text_of) : count_(tokens), text_of_(std::move(text_of)) {}

  std::string_view text(int64_t token) const;
  struct Spellings {
    std::vector<std::string> forms;
    std::string problem;  // Set if it cannot be written.
  };
  // The ways in which the model would write a hotword: as it is, and as at the start of a sentence; failing those, all
  // in one letter case.
  Spellings spell(std::string_view hotword) const;

 private:
  struct Tables {
    std::vector<std::string> texts;
    std::unordered_set<std::string_view> known;
  };
  const Tables& tables() const;
  // The length in bytes of the longest prefix of `text` that tokens can spell.
  size_t spellable_prefix(std::string_view text) const;
  bool can_spell(const std::string& text) const;

  int64_t count_;
  std::function<std::string(int64_t)> text_of_;
  mutable std::once_flag made_;
  mutable Tables tables_;
};

// An Aho-Corasick automaton over bytes. A text earns a bonus, in nats, for each hotword that it holds as whole words.
// A partial match gets a part of the bonus for each letter, so that the search keeps it, and loses that if it fails.
class Hotwords {
 public:
  struct Match {
    int32_t node = 0;
    bool in_word = false;
    float earned = 0;
  };

  Hotwords() = default;
  // `speller` must outlive this. Throws a usage error for a hotword that it cannot spell.
  Hotwords(const Speller& speller, std::span<const std::string> hotwords);

  bool empty() const { return nodes_.size() == 1; }
  Match after(Match match, int64_t token) const { return empty() ? match : after_text(match, speller_->text(token)); }
  // For the complete matches and the partial one.
  float bonus(const Match& match) const { return match.earned + nodes_[match.node].partial_bonus; }
  // If the text ends here.
  float final_bonus(const Match& match) const { return after_text(match, " ").earned; }

 private:
  struct Node {
    int32_t parent = 0;
    int symbol = 0;
    int depth = 0;
    float letters = 0;
    bool complete = false;
    int32_t failure_link = 0;  // The longest suffix of its text that is a prefix of a hotword.
    float reward = 0;          // For the hotwords that end here.
    float partial_bonus = 0;
  };

  void insert(std::string_view spelling);
  void link();
  int32_t follow(int32_t node, int symbol) const;
  Match after_text(Match match, std::string_view text) const;

  const Speller* speller_ = nullptr;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::unordered_map<int64_t, int32_t> children_;
};

}  // namespace voxport
