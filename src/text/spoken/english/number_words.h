// English numbers, from digits to words.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// From digits, which may have commas and points: "1,200.05" is "one thousand two hundred point zero five". A number
// with a leading zero, or past the trillions, is read digit by digit.
std::string cardinal_words(std::string_view number);
// "21" is "twenty-first".
std::string ordinal_words(std::string_view number);
// From four digits: "1905" is "nineteen oh five".
std::string year_words(std::string_view digits);
// From two digits, as in a year or on a clock: "05" is "oh five".
std::string pair_words(std::string_view digits);
// To digits, from a well-formed numeral in either case: "XIV" is "14".
std::string roman_value(std::string_view numeral);
// Leaves out whatever is no digit.
std::string digit_words(std::string_view digits);

}  // namespace voxport
