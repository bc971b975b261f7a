#include "api/voices.h"

#include <algorithm>

#include "base/files/json_string.h"
#include "models/registry.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

// A region rules a voice out only if the voice has another.
std::vector<ListedVoice> in_language(std::vector<ListedVoice> voices, std::string_view language) {
  const std::string code = language.empty() ? "" : parse_language(language);
  const std::string wanted = replace_all(ascii_lower(language), "_", "-");
  const auto fits = [&](std::string_view tag) {
    const bool have_regions =
        wanted.starts_with(code + "-") && wanted.size() == code.size() + 3 && tag.size() > code.size();
    return language_code(tag) == code && (!have_regions || ascii_lower(tag) == wanted);
  };
  std::erase_if(voices, [&](const ListedVoice& voice) {
    return !code.empty() && std::ranges::none_of(split(voice.language, ','), fits);
  });
  return voices;
}

}  // namespace

std::vector<ListedVoice> published_voices(std::string_view language, const HubOptions& hub, Monitor& monitor) {
  const std::string code = language.empty() ? "" : parse_language(language);
  std::vector<ListedVoice> voices;
  for (const Family& family : families()) {
    if (family.list_voices == nullptr) continue;
    bool is_first = true;
    const SmallFiles files = [&](const std::string& name, bool needed) -> std::optional<fs::path> {
      const bool is_list = std::exchange(is_first, false);
      const std::optional<HubModel> model = hub_model(name);
      if (!model) return std::nullopt;
      HubOptions options = hub;
      options.offline |= !needed;
      options.force_download &= needed;
      try {
        return fetch_model(*model, Wanted::small_files, options, monitor).folder;
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::cancelled) throw;
        if (is_list) monitor.note(fmt("The {} voices are left out: {}.", family.name, error.what()));
        return std::nullopt;
      }
    };
    std::ranges::move(family.list_voices(code, files), std::back_inserter(voices));
  }
  return in_language(std::move(voices), language);
}

std::vector<ListedVoice> voices_of(const std::string& model, const SynthesisCapabilities& can,
                                   std::string_view language) {
  const auto listed = [&](const std::string& name) {
    auto own = can.voice_languages.find(name);
    if (own == can.voice_languages.end()) own = can.voice_languages.find("");
    return ListedVoice{.model = model,
                       .voice = name,
                       .language = own == can.voice_languages.end() ? join(can.languages, ",") : own->second,
                       .license = can.license};
  };
  std::vector<ListedVoice> voices;
  std::ranges::transform(can.voices, std::back_inserter(voices), listed);
  if (voices.empty()) voices.emplace_back(listed("")).speakers = std::max<int64_t>(can.numbered_voices, 1);
  return in_language(std::move(voices), language);
}

std::string to_json(std::span<const ListedVoice> voices) {
  std::vector<std::string> items;
  for (const ListedVoice& each : voices) {
    const std::string id = json_string(each.voice.empty() ? each.model : each.voice);
    const std::vector<std::string_view> tags = split(each.language, ',');
    items.push_back(fmt(
        R"({{"id": {0}, "name": {0}, "model": {1}, "voice": {2}, "languages": {3}, "speakers": {4}, "license": {5}}})",
        id, json_string(each.model), each.voice.empty() ? "null" : id,
        json_strings(std::vector<std::string>(tags.begin(), tags.end())), each.speakers,
        each.license.empty() ? "null" : json_string(each.license)));
  }
  return fmt("{{\"voices\": [\n{}\n]}}\n", join(items, ",\n"));
}

}  // namespace voxport
