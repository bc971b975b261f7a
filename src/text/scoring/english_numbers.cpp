#include "text/scoring/english_numbers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/format.h"

namespace voxport {
namespace {

enum class Form : uint8_t { cardinal, ordinal, plural };

struct NumberWord {
  int64_t value;
  Form form;
};

constexpr int64_t kLargestScale = 1'000'000'000'000;

std::map<std::string, NumberWord, std::less<>> make_number_words() {
  constexpr std::string_view kNames =
      "zero one/first two/second three/third four five/fifth six seven eight/eighth nine/ninth ten eleven "
      "twelve/twelfth thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty "
      "seventy eighty ninety hundred thousand million billion trillion";
  std::map<std::string, NumberWord, std::less<>> words;
  int64_t value = 0;
  for (const std::string_view entry : split(kNames, ' ')) {
    const std::vector<std::string_view> names = split(entry, '/');
    const std::string name(names[0]);
    const std::string stem = name.ends_with('y') ? name.substr(0, name.size() - 1) + "ie" : name;
    words[name] = {.value = value, .form = Form::cardinal};
    words[names.size() > 1 ? std::string(names[1]) : stem + "th"] = {.value = value, .form = Form::ordinal};
    if (name.ends_with('y')) words[stem + "s"] = {.value = value, .form = Form::plural};
    if (value < 100) {
      value += value < 20 ? 1 : 10;
    } else {
      value *= value == 100 ? 10 : 1000;
    }
  }
  return words;
}

bool is_digits(std::string_view word) { return !word.empty() && word.find_first_not_of("0123456789") == word.npos; }

std::string suffix_of(int64_t value, Form form) {
  if (form == Form::cardinal) return "";
  if (form == Form::plural) return "s";
  const int64_t last = value % 100 / 10 == 1 ? 0 : value % 10;
  if (last == 1) return "st";
  if (last == 2) return "nd";
  return last == 3 ? "rd" : "th";
}

class NumberReader {
 public:
  explicit NumberReader(std::span<const std::string> words) : words_(words) {}

  bool done() const { return position_ == words_.size(); }

  // The next number in digits, or else the next word as it is.
  std::string read(bool after_number) {
    // "Oh" is a digit only between others.
    if (after_number && word(0) == "oh" && digit(1)) {
      ++position_;
      return "0";
    }
    std::string text = read_whole_number();
    if (text.empty()) text = words_[position_++];
    if (is_digits(text) && word(0) == "point" && digit(1)) {
      text += '.';
      for (++position_; digit(0); ++position_) text += *digit(0);
    }
    return read_scale(text);
  }

 private:
  std::string_view word(size_t ahead) const {
    return position_ + ahead < words_.size() ? std::string_view(words_[position_ + ahead]) : "";
  }

  std::optional<NumberWord> number(size_t ahead) const {
    static const auto kWords = make_number_words();
    const auto found = kWords.find(word(ahead));
    return found == kWords.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<char> digit(size_t ahead) const {
    if (word(ahead) == "oh") return '0';
    const auto next = number(ahead);
    if (!next || next->value > 9 || next->form != Form::cardinal) return std::nullopt;
    return static_cast<char>('0' + next->value);
  }

  // Empty if the next word starts none.
  std::string read_whole_number() {
    if (word(0) == "a" && number(1) && number(1)->value >= 100) ++position_;
    const size_t start = position_;
    int64_t total = 0;  // The groups that a scale word has closed,
    int64_t group = 0;  // and the one still open.
    int64_t scale = kLargestScale + 1;
    int64_t room = 100;  // What is added to the group must be less.
    Form form = Form::cardinal;
    while (form == Form::cardinal) {
      const bool first = position_ == start;
      const size_t skipped = !first && room == 100 && word(0) == "and" ? 1 : 0;
      const auto next = number(skipped);
      if (!next) break;
      const bool multiplies = skipped == 0 && (first || group > 0);
      if (next->value < room && (first || next->value > 0)) {
        group += next->value;
        room = next->value >= 20 ? 10 : 0;
      } else if (multiplies && next->value == 100 && group < 100) {
        group = std::max<int64_t>(group, 1) * 100;
        room = 100;
      } else if (multiplies && next->value >= 1000 && next->value < scale) {
        scale = next->value;
        total += std::max<int64_t>(std::exchange(group, 0), 1) * scale;
        room = 100;
      } else {
        break;
      }
      form = next->form;
      position_ += skipped + 1;
    }
    return position_ == start ? "" : fmt("{}{}", total + group, suffix_of(total + group, form));
  }

  std::string read_scale(const std::string& text) {
    const auto scale = number(0);
    if (!scale || scale->value < 100 || scale->form != Form::cardinal || !is_digits(text.substr(0, 1))) return text;
    const double value = parse_number(text).value_or(0);
    if (value <= 0 || value >= 1000) return text;
    ++position_;
    return std::to_string(std::llround(value * static_cast<double>(scale->value)));
  }

  std::span<const std::string> words_;
  size_t position_ = 0;
};

}  // namespace

std::vector<std::string> numbers_to_digits(std::span<const std::string> words) {
  std::vector<std::string> result;
  bool after_number = false;
  for (NumberReader reader(words); !reader.done();) {
    const std::string next = reader.read(after_number);
    if (after_number && is_digits(next.substr(0, next.size() - (next.ends_with('s') ? 1 : 0)))) {
      result.back() += next;
    } else {
      result.push_back(next);
    }
    after_number = is_digits(next);
  }
  return result;
}

}  // namespace voxport
