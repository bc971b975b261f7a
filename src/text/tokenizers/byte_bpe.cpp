#include "text/tokenizers/byte_bpe.h"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <queue>
#include <unordered_map>

#include "base/error.h"
#include "base/files/text_file.h"
#include "text/tokenizers/base64.h"
#include "text/tokenizers/token_list.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

using Ranks = std::unordered_map<std::string, int64_t>;

// How token lists spell Whisper's empty token.
constexpr std::string_view kEmptyToken = "=";

std::string base64_spelling(const std::string& token) {
  return token.empty() ? std::string(kEmptyToken) : to_base64(token);
}

std::string from_listed_spelling(std::string_view spelling) {
  if (spelling == kEmptyToken || spelling == " ") return {};
  std::optional<std::string> token = from_base64(spelling);
  require(token.has_value(), "the token list should be in base64, but has '{:.40}'", spelling);
  return std::move(*token);
}

// A JSON vocabulary spells a byte as its Latin-1 character if that is visible, and the others in order from U+0100.
std::string from_visible_spelling(std::string_view spelling) {
  std::string bytes;
  for (char32_t character : to_code_points(spelling)) {
    require(character < 0x144, "'{:.40}' is not a token of a byte-level vocabulary", spelling);
    if (character == 0x143) character = 0xAD;
    if (character > 0x120) character = character - 0x121 + 0x7F;
    if (character >= 0x100) character -= 0x100;
    bytes += static_cast<char>(character);
  }
  return bytes;
}

std::string visible_spelling(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes) {
    char32_t character = static_cast<uint8_t>(byte);
    if (character <= 0x20) character += 0x100;
    if (character >= 0x7F && character <= 0xA0) character = character - 0x7F + 0x121;
    if (character == 0xAD) character = 0x143;
    append_utf8(spelling, character);
  }
  return spelling;
}

std::vector<std::string> first_tokens(const nlohmann::json& vocabulary, int64_t count) {
  require(vocabulary.is_object(), "expected an object of tokens and their ids");
  require(count >= 0 && count <= std::ssize(vocabulary), "the model has {} text tokens, but this file has {}", count,
          vocabulary.size());
  std::vector<std::string> tokens(count);
  std::vector<bool> seen(count);
  for (const auto& [spelling, value] : vocabulary.items()) {
    const auto id = value.get<int64_t>();
    if (id < 0 || id >= count) continue;
    require(!seen[id], "two tokens have the id {}", id);
    seen[id] = true;
    tokens[id] = from_visible_spelling(spelling);
  }
  const auto gap = std::find(seen.begin(), seen.end(), false);
  require(gap == seen.end(), "no token has the id {}", gap - seen.begin());
  return tokens;
}

// The splits into stretches across which nothing merges. They have no \s, which in PCRE2 alone also takes the Mongolian
// vowel separator.
constexpr std::string_view kGpt2Words = R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{WSpace}\p{L}\p{N}]+)"
                                        R"(|\p{WSpace}+(?!\P{WSpace})|\p{WSpace}+)";
constexpr std::string_view kQwen2Words =
    R"((?i:'(?:[stmd]|re|ve|ll))|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\p{WSpace}\p{L}\p{N}]+[\r\n]*)"
    R"(|\p{WSpace}*[\r\n]+|\p{WSpace}+(?!\P{WSpace})|\p{WSpace}+)";

// The bytes of two tokens, and the length of the first.
std::string pair_key(std::string_view both, size_t split_at) { return std::string(both) + static_cast<char>(split_at); }

Ranks read_merges(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  Ranks merges(lines.size());
  for (const std::string_view line : lines) {
    if (line.empty() || line.starts_with("#version")) continue;
    const size_t space = line.find(' ');
    require(space != std::string_view::npos, "expected two tokens on each line, found '{:.40}'", line);
    const std::string first = from_visible_spelling(line.substr(0, space));
    merges.emplace(pair_key(first + from_visible_spelling(line.substr(space + 1)), first.size()), merges.size());
  }
  return merges;
}

// Without `pairs`, two parts merge if together they are a token. Only ranks below `limit` merge.
void append_ids(std::string_view word, const Ranks& ranks, const Ranks& pairs, std::vector<int64_t>& ids,
                int64_t limit = INT64_MAX) {
  // The parts of the word form a list, linked by their offsets. An offset inside a part has no `next`.
  constexpr size_t kNone = std::string::npos;
  std::vector<size_t> next(word.size() + 1, kNone);
  std::vector<size_t> previous(word.size() + 1, kNone);
  for (size_t start = 0; start < word.size(); ++start) {
    next[start] = start + 1;
    previous[start + 1] = start;
  }
  const auto end_of_pair = [&](size_t start) {
    return start == kNone || next[start] == kNone ? kNone : next[next[start]];
  };

  using Merge = std::tuple<int64_t, size_t, size_t>;  // Rank, start, end.
  std::priority_queue<Merge, std::vector<Merge>, std::greater<>> merges;
  const auto offer = [&](size_t start) {
    const size_t end = end_of_pair(start);
    if (end == kNone) return;
    const std::string_view both = word.substr(start, end - start);
    const Ranks& order = pairs.empty() ? ranks : pairs;
    const auto found = order.find(pairs.empty() ? std::string(both) : pair_key(both, next[start] - start));
    if (found != order.end() && found->second < limit) merges.emplace(found->second, start, end);
  };
  for (size_t start = 0; start < word.size(); ++start) offer(start);
  while (!merges.empty()) {
    const auto [rank, start, end] = merges.top();
    merges.pop();
    if (end_of_pair(start) != end) continue;
    next[next[start]] = kNone;
    next[start] = end;
    previous[end] = start;
    offer(previous[start]);
    offer(start);
  }

  for (size_t start = 0; start < word.size(); start = next[start]) {
    const auto found = ranks.find(std::string(word.substr(start, next[start] - start)));
    require(found != ranks.end(), "the tokenizer has no token for the byte {:#04x}", static_cast<uint8_t>(word[start]));
    ids.push_back(found->second);
  }
}

}  // namespace

struct ByteBpe::Encoder {
  std::once_flag made;
  Ranks ranks;
  Ranks pairs;
  std::optional<Pattern> words;
};

ByteBpe::ByteBpe(std::vector<std::string> tokens) : tokens_(std::move(tokens)), encoder_(std::make_shared<Encoder>()) {}

ByteBpe ByteBpe::from_checkpoint(const Checkpoint& checkpoint, int64_t count) {
  const bool whole_tokenizer = checkpoint.has_file("tokenizer.json") && !checkpoint.has_file("vocab.json");
  const std::string_view name = whole_tokenizer ? "tokenizer.json" : "vocab.json";
  const Bytes file = checkpoint.file(name);
  return with_context(name, [&] {
    // Not a Config: keeping the order of 50,000 keys would make each lookup a search through them all.
    const nlohmann::json tree = nlohmann::json::parse(decode_text(file.view()));
    return ByteBpe(first_tokens(whole_tokenizer ? tree.at("model").at("vocab") : tree, count));
  });
}

ByteBpe ByteBpe::from_qwen2(std::string_view vocabulary, std::string_view merges) {
  ByteBpe bpe = with_context("vocab.json", [&] {
    const nlohmann::json tree = nlohmann::json::parse(decode_text(vocabulary));
    return ByteBpe(first_tokens(tree, std::ssize(tree)));
  });
  bpe.encoder_->pairs = with_context("merges.txt", [&] { return read_merges(decode_text(merges)); });
  bpe.encoder_->words.emplace(kQwen2Words);
  return bpe;
}

ByteBpe ByteBpe::from_token_list(std::string_view bytes) {
  std::vector<std::string> tokens = parse_token_list(bytes);
  std::ranges::transform(tokens, tokens.begin(), from_listed_spelling);
  return ByteBpe(std::move(tokens));
}

std::string ByteBpe::token_list() const {
  std::vector<std::string> spellings(tokens_.size());
  std::ranges::transform(tokens_, spellings.begin(), base64_spelling);
  return format_token_list(spellings);
}

std::string_view ByteBpe::word_pattern() { return kGpt2Words; }

ByteBpe ByteBpe::from_visible_spellings(std::span<const std::string> spellings) {
  std::vector<std::string> tokens(spellings.size());
  std::ranges::transform(spellings, tokens.begin(), from_visible_spelling);
  return ByteBpe(std::move(tokens));
}

std::vector<std::string> ByteBpe::visible_spellings() const {
  std::vector<std::string> spellings(tokens_.size());
  std::ranges::transform(tokens_, spellings.begin(), visible_spelling);
  return spellings;
}

std::vector<std::pair<int64_t, int64_t>> ByteBpe::merges() const {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (int64_t id = 0; id < size(); ++id) {
    std::vector<int64_t> parts;
    append_ids(tokens_[id], encoder().ranks, {}, parts, id);
    if (parts.size() == 2) pairs.emplace_back(parts[0], parts[1]);
  }
  return pairs;
}

const ByteBpe::Encoder& ByteBpe::encoder() const {
  std::call_once(encoder_->made, [&] {
    if (!encoder_->words) encoder_->words.emplace(kGpt2Words);
    encoder_->ranks.reserve(size());
    for (int64_t id = 0; id < size(); ++id) encoder_->ranks.emplace(tokens_[id], id);
  });
  return *encoder_;
}

std::vector<int64_t> ByteBpe::encode(std::string_view text) const {
  const Encoder& tables = encoder();
  const std::string valid = repair_utf8(text);
  std::vector<int64_t> ids;
  tables.words->for_each(valid, [&](const Match& word) { append_ids(word[0], tables.ranks, tables.pairs, ids); });
  return ids;
}

std::string ByteBpe::decode(std::span<const int64_t> ids) const {
  std::string bytes;
  for (const int64_t id : ids) {
    if (id >= 0 && id < size()) bytes += tokens_[id];
  }
  return repair_utf8(bytes);
}

}  // namespace voxport
