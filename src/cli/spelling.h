// How the command line spells the library's options.
#pragma once

#include "base/options/option.h"

namespace voxport {

// As in "--beam-size". A flag that is on by default is spelled as the one that turns it off: "--no-vad".
std::string long_flag(const Option& option);
// With the options that a message names in backticks spelled as flags.
std::string with_flags(std::string_view message);
// In quotes, if a shell needs them.
std::string shell_word(std::string_view text);

}  // namespace voxport
