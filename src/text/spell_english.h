// Written English to the words that a reader would say.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// Spells out numbers, ordinals, years, dates, times, money, measures and common abbreviations, so that no digit from
// 0 to 9 is left. An abbreviation keeps its dot only where that also ends a sentence. `paragraph` is valid UTF-8 with
// single spaces.
std::string spell_english(std::string_view paragraph);

}  // namespace voxport
