#include "decode/hotwords.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/utf8.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

// The symbols are the bytes, and this one at each edge of a word.
constexpr int kEdge = 256;

int64_t key_of(int32_t node, int symbol) { return (int64_t{node} * (kEdge + 1)) + symbol; }

bool is_continuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }

// By a character's first byte, as a token may hold only that. Characters of three bytes and more need no word boundary:
// most are from scripts that are written without spaces, or that join particles to a name.
bool starts_letter(uint8_t byte) {
  const int lower = byte | 0x20;
  return (byte >= '0' && byte <= '9') || (lower >= 'a' && lower <= 'z') || (byte >= 0xC3 && byte < 0xE0);
}

template <class Visit>
void for_each_symbol(std::string_view text, bool& in_word, const Visit& visit) {
  for (const uint8_t byte : text) {
    if (!is_continuation(byte) && starts_letter(byte) != in_word) {
      in_word = !in_word;
      visit(kEdge);
    }
    visit(byte);
  }
}

// In letters. The bytes of a character add up to 1, or to 2 if there are three, since that is mostly a syllable.
float length_of(int symbol) {
  if (symbol == kEdge) return 0;
  if (symbol < 0x80) return 1;
  if (is_continuation(symbol)) return 0.75F;
  return symbol < 0xE0 ? 0.25F : 0.5F;
}

// Past the length of a name the bonus grows slowly, or the search would insert long phrases that were not said.
float bonus_for(float letters) {
  constexpr float kPerLetter = 1;
  constexpr float kFullLetters = 10;
  return kPerLetter * std::min(letters, kFullLetters + ((letters - kFullLetters) / 4));
}

std::string single_spaced(std::string_view text) {
  std::string spaced = composed(text);
  std::ranges::replace_if(spaced, [](char byte) { return byte >= '\t' && byte <= '\r'; }, ' ');
  std::vector<std::string_view> words = split(spaced, ' ');
  std::erase(words, "");
  return join(words, " ");
}

std::string recased(std::string_view text, char32_t (*change)(char32_t), size_t count = std::string::npos) {
  std::u32string characters = to_code_points(text);
  for (size_t i = 0; i < std::min(count, characters.size()); ++i) characters[i] = change(characters[i]);
  return to_utf8(characters);
}

}  // namespace

const Speller::Tables& Speller::tables() const {
  std::call_once(made_, [&] {
    tables_.texts.resize(count_);
    for (int64_t token = 0; token < count_; ++token) tables_.known.insert(tables_.texts[token] = text_of_(token));
  });
  return tables_;
}

std::string_view Speller::text(int64_t token) const {
  return token < count_ ? std::string_view(tables().texts[token]) : std::string_view();
}

size_t Speller::spellable_prefix(std::string_view text) const {
  const std::unordered_set<std::string_view>& known = tables().known;
  std::vector<size_t> ends = {0};
  for (size_t end = 1; end <= text.size(); ++end) {
    const auto leads_here = [&](size_t start) { return known.contains(text.substr(start, end - start)); };
    if (std::any_of(ends.rbegin(), ends.rend(), leads_here)) ends.push_back(end);
  }
  return ends.back();
}

bool Speller::can_spell(const std::string& text) const {
  return spellable_prefix(text) == text.size() || spellable_prefix(" " + text) == text.size() + 1;
}

Speller::Spellings Speller::spell(std::string_view hotword) const {
  if (hotword.size() > kMaxHotwordBytes) {
    return {.problem = fmt("the hotword '{}...' has {} bytes, and the limit is {}; give each name or term by itself",
                           repair_utf8(hotword.substr(0, 40)), hotword.size(), kMaxHotwordBytes)};
  }
  const std::string written = single_spaced(hotword);
  if (written.empty()) return {};
  std::vector<std::string> found;
  size_t furthest = 0;
  std::string missing;
  for (const std::string& text : {written, recased(written, to_lower), recased(written, to_upper)}) {
    if (can_spell(text)) {
      found.push_back(text);
      const std::string opening = recased(text, to_upper, 1);
      if (opening != text && can_spell(opening)) found.push_back(opening);
      return {found};
    }
    size_t stuck = spellable_prefix(text);
    while (stuck > 0 && is_continuation(text[stuck])) --stuck;
    if (missing.empty() || stuck > furthest) missing = to_utf8(to_code_points(text.substr(stuck)).substr(0, 1));
    furthest = std::max(furthest, stuck);
  }
  return {.problem =
              fmt("the model cannot spell the hotword '{}': it has no token for '{}'; write it as the model would",
                  written, missing)};
}

Hotwords::Hotwords(const Speller& speller, std::span<const std::string> hotwords) : speller_(&speller) {
  for (const std::string& hotword : hotwords) {
    const auto [forms, problem] = speller.spell(hotword);
    if (!problem.empty()) fail_usage("{}", problem);
    for (const std::string& spelling : forms) insert(spelling);
  }
  link();
}

void Hotwords::insert(std::string_view spelling) {
  int32_t node = 0;
  const auto add = [&](int symbol) {
    const auto [child, is_new] = children_.try_emplace(key_of(node, symbol), static_cast<int32_t>(nodes_.size()));
    if (is_new) nodes_.push_back({node, symbol, nodes_[node].depth + 1, nodes_[node].letters + length_of(symbol)});
    node = child->second;
  };
  bool in_word = false;
  for_each_symbol(spelling, in_word, add);
  if (in_word) add(kEdge);
  nodes_[node].complete = true;
}

void Hotwords::link() {
  std::vector<int32_t> order(nodes_.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::sort(order, {}, [&](int32_t index) { return nodes_[index].depth; });
  // The bonus already given for a hotword that is a prefix of the node's text, as "New York" is of "New York City".
  std::vector<float> counted(nodes_.size());
  for (const int32_t index : order) {
    Node& node = nodes_[index];
    node.failure_link = node.parent == 0 ? 0 : follow(nodes_[node.parent].failure_link, node.symbol);
    const float remaining = bonus_for(node.letters) - counted[node.parent];
    counted[index] = node.complete ? bonus_for(node.letters) : counted[node.parent];
    node.reward = (node.complete ? remaining : 0) + nodes_[node.failure_link].reward;
    node.partial_bonus = std::max(node.complete ? 0 : remaining, nodes_[node.failure_link].partial_bonus);
  }
}

int32_t Hotwords::follow(int32_t node, int symbol) const {
  for (;; node = nodes_[node].failure_link) {
    if (const auto child = children_.find(key_of(node, symbol)); child != children_.end()) return child->second;
    if (node == 0) return 0;
  }
}

Hotwords::Match Hotwords::after_text(Match match, std::string_view text) const {
  for_each_symbol(text, match.in_word, [&](int symbol) {
    match.node = follow(match.node, symbol);
    match.earned += nodes_[match.node].reward;
  });
  return match;
}

}  // namespace voxport
