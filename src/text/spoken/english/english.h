// Written English to the words that a reader would say.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// Spells out numbers, Roman numerals, dates, times, money, measures, addresses, signs and common abbreviations, so that
// no digit from 0 to 9 is left, and takes the capitals from words that are no acronyms. `paragraph` is valid UTF-8 with
// single spaces. `day_first` is how 3/4/2020 is taken, and how dates are said.
std::string spell_english(std::string_view paragraph, bool day_first = false);

// Whether enough of its words are among the commonest of English, and of no other language.
bool looks_like_english(std::string_view text);

}  // namespace voxport
