// JSON as Python writes it.
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files/text_file.h"
#include "checkpoint/config/tree_builder.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;
// For each `null` of a text in turn, the number that it stands for, if any.
using Nulls = std::vector<std::optional<double>>;

// Turns NaN and Infinity, which JSON lacks, into null.
std::string hide_non_finite(std::string_view text, Nulls& nulls) {
  using Limits = std::numeric_limits<double>;
  using Word = std::pair<std::string_view, std::optional<double>>;
  constexpr std::array kWords = {Word{"null", std::nullopt}, Word{"NaN", Limits::quiet_NaN()},
                                 Word{"Infinity", Limits::infinity()}, Word{"-Infinity", -Limits::infinity()}};
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    const auto* word =
        std::ranges::find_if(kWords, [&](const Word& w) { return !quoted && text.starts_with(w.first); });
    if (word != kWords.end()) {
      nulls.push_back(word->second);
      result += "null";
      text.remove_prefix(word->first.size());
      continue;
    }
    const std::string_view step = text.substr(0, text[0] == '\\' ? 2 : 1);
    if (step == "\"") quoted = !quoted;
    result += step;
    text.remove_prefix(step.size());
  }
  return result;
}

// The interface that Json::sax_parse calls.
class Events {
 public:
  Events(TreeBuilder& tree, Nulls nulls) : tree_(tree), nulls_(std::move(nulls)) {}

  bool null() {
    const std::optional<double> number = next_null_ < nulls_.size() ? nulls_[next_null_++] : std::nullopt;
    return number ? scalar(*number) : scalar(nullptr);
  }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(int64_t value) { return scalar(value); }
  bool number_unsigned(uint64_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*written*/) { return scalar(value); }
  bool string(const std::string& value) { return tree_.text(value), true; }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*count*/) { return tree_.begin_object(), true; }
  bool key(const std::string& name) { return tree_.key(name), true; }
  bool end_object() { return tree_.end(), true; }
  bool start_array(size_t /*count*/) { return tree_.begin_list(), true; }
  bool end_array() { return tree_.end(), true; }

  static bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON: {}", repair_utf8(message.substr(message.find("] ") + 2, 200)));
  }

 private:
  bool scalar(const Json& value) { return tree_.copy(value), true; }

  TreeBuilder& tree_;
  Nulls nulls_;
  size_t next_null_ = 0;
};

}  // namespace

Config Config::parse_json(std::string_view bytes, std::string origin) {
  // A tokenizer of 30 MB counts as about 100 MB.
  TreeBuilder tree(kMaxTextFileBytes);
  with_context(origin, [&] {
    std::string text = decode_text(bytes);
    require(!trim(text).empty(), "the file is empty");
    Nulls nulls;
    if (text.find("NaN") != std::string::npos || text.find("Infinity") != std::string::npos) {
      text = hide_non_finite(text, nulls);
    }
    Events events(tree, std::move(nulls));
    Json::sax_parse(text, &events);
  });
  return tree.finish(std::move(origin));
}

}  // namespace voxport
