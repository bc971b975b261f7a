#include "models/tasks/capabilities.h"

#include <algorithm>

#include "text/unicode/language.h"

namespace voxport {

bool Capabilities::honours(std::string_view option) const { return std::ranges::count(options, option) > 0; }

bool Capabilities::knows(std::string_view language) const {
  return languages.empty() ||
         std::ranges::count(languages, language_code(language).value_or(std::string(language))) > 0;
}

}  // namespace voxport
