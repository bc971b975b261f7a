// The two scripts of Chinese.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace voxport {

enum class ChineseScript : uint8_t { simplified, traditional };

// The one that a language tag names ("zh-Hans") or that its region writes ("zh_TW"). None for "zh" or "de-CH".
std::optional<ChineseScript> script_of_tag(std::string_view tag);
// The one that more of its characters are in. None if both scripts write it alike.
std::optional<ChineseScript> script_of_text(std::string_view text);
std::string in_script(std::string_view text, ChineseScript script);

}  // namespace voxport
