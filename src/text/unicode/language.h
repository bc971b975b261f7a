// Languages by code and by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// From a code ("de", "en-US", "yue") or an English name ("German", "Mandarin"), in any letter case, to the code that
// models use: ISO 639-1 where there is one.
std::optional<std::string> language_code(std::string_view code_or_name);
// The same, but Chinese keeps the script that it names or that its region writes: "zh-TW" gives "zh-Hant".
std::optional<std::string> language_tag(std::string_view code_or_name);
// As language_code, but also from the three letters of ISO 639-3, which are kept where that knows no shorter code.
std::optional<std::string> any_language_code(std::string_view code_or_name);
// As an option takes them: empty for "auto", and a usage error for what is no language.
std::string parse_language(std::string_view code_or_name);
std::string parse_language_tag(std::string_view code_or_name);
// In English and in lower case, as in "german". A code that has no name here is returned as it is.
std::string language_name(std::string_view code);

// All that ISO 639-1 has.
std::vector<std::string> two_letter_languages();

}  // namespace voxport
