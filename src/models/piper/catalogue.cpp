#include "models/piper/catalogue.h"

#include "models/piper/files.h"
#include "text/unicode/language.h"

namespace voxport::piper {

std::vector<ListedVoice> list_voices(std::string_view language, const SmallFiles& files) {
  const std::optional<fs::path> folder = files("rhasspy/piper-voices", /*needed=*/true);
  if (!folder) return {};
  std::vector<ListedVoice> voices;
  bool asks = !language.empty();
  for (const auto& [name, entry] :
       Config::parse_json(Bytes::map(*folder / "voices.json").view(), "voices.json").entries()) {
    const std::string tag = replace_all(entry["language"]["code"].text_or(""), "_", "-");
    if (!language.empty() && language_code(tag) != language) continue;
    const std::optional<fs::path> own = files("piper/" + name, asks);
    asks = asks && own;
    const std::string license = own ? license_in_folder(*own) : "";
    voices.push_back({.model = "piper/" + name,
                      .language = tag,
                      .speakers = entry["num_speakers"].size_or(1),
                      .license = license.empty() ? kUnstatedLicense : license});
  }
  return voices;
}

}  // namespace voxport::piper
