#include "text/spoken/english/number_words.h"

#include <array>
#include <vector>

#include "base/format.h"

namespace voxport {
namespace {

constexpr std::array kSmall = {"zero",     "one",     "two",     "three",     "four",     "five",    "six",
                               "seven",    "eight",   "nine",    "ten",       "eleven",   "twelve",  "thirteen",
                               "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
constexpr std::array kTens = {"", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"};
constexpr auto kScales = std::to_array<std::pair<int64_t, std::string_view>>(
    {{1'000'000'000'000, "trillion"}, {1'000'000'000, "billion"}, {1'000'000, "million"}, {1000, "thousand"}});
constexpr size_t kMostDigits = 15;

void add_below_thousand(int64_t number, std::vector<std::string>& words) {
  if (number >= 100) words.push_back(fmt("{} hundred", kSmall.at(number / 100)));
  number %= 100;
  if (number >= 20) {
    words.push_back(number % 10 == 0 ? kTens.at(number / 10)
                                     : fmt("{}-{}", kTens.at(number / 10), kSmall.at(number % 10)));
  } else if (number > 0) {
    words.emplace_back(kSmall.at(number));
  }
}

std::string whole_words(std::string_view digits) {
  if (digits.size() > kMostDigits || digits.starts_with('0')) return digit_words(digits);
  int64_t number = parse_integer(digits).value_or(0);
  std::vector<std::string> words;
  for (const auto& [size, name] : kScales) {
    if (number < size) continue;
    add_below_thousand(number / size, words);
    words.emplace_back(name);
    number %= size;
  }
  add_below_thousand(number, words);
  return join(words, " ");
}

}  // namespace

std::string digit_words(std::string_view digits) {
  std::vector<std::string_view> words;
  for (const char digit : digits) {
    if (digit >= '0' && digit <= '9') words.emplace_back(kSmall.at(digit - '0'));
  }
  return join(words, " ");
}

std::string cardinal_words(std::string_view number) {
  const std::string plain = replace_all(number, ",", "");
  const std::vector<std::string_view> parts = split(plain, '.');
  std::vector<std::string> words;
  words.reserve(parts.size());
  // With several points it is a version or an address, whose parts are whole numbers.
  for (const std::string_view part : parts) {
    words.push_back(words.empty() || parts.size() > 2 ? whole_words(part) : digit_words(part));
  }
  return std::string(trim(join(words, " point ")));
}

std::string ordinal_words(std::string_view number) {
  constexpr auto kEndings = std::to_array<std::pair<std::string_view, std::string_view>>({{"one", "first"},
                                                                                          {"two", "second"},
                                                                                          {"three", "third"},
                                                                                          {"ve", "fth"},
                                                                                          {"eight", "eighth"},
                                                                                          {"nine", "ninth"},
                                                                                          {"y", "ieth"}});
  while (number.size() > 1 && number.starts_with('0')) number.remove_prefix(1);
  std::string words = cardinal_words(number);
  for (const auto& [from, to] : kEndings) {
    if (words.ends_with(from)) return words.replace(words.size() - from.size(), from.size(), to);
  }
  return words + "th";
}

std::string roman_value(std::string_view numeral) {
  constexpr std::string_view kLetters = "ivxlcdm";
  constexpr std::array kValues = {1, 5, 10, 50, 100, 500, 1000};
  int total = 0;
  int last = 0;
  for (const char letter : ascii_lower(numeral)) {
    const int value = kValues.at(kLetters.find(letter));
    total += value > last ? value - (2 * last) : value;
    last = value;
  }
  return std::to_string(total);
}

std::string pair_words(std::string_view digits) {
  return digits.starts_with('0') ? "oh " + digit_words(digits.substr(1)) : whole_words(digits);
}

std::string year_words(std::string_view digits) {
  if (digits.substr(1, 2) == "00" || digits.starts_with('0')) return whole_words(digits);
  const std::string_view rest = digits.substr(2);
  return fmt("{} {}", whole_words(digits.substr(0, 2)), rest == "00" ? "hundred" : pair_words(rest));
}

}  // namespace voxport
