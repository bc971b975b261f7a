#include "models/piper/voice.h"

#include <algorithm>

#include "base/error.h"
#include "base/files/text_file.h"
#include "models/common/config_bounds.h"
#include "text/unicode/characters.h"
#include "text/unicode/language.h"
#include "text/unicode/sentences.h"

namespace voxport::piper {
namespace {

constexpr std::u32string_view kStart = U"^";
constexpr std::u32string_view kEnd = U"$";
constexpr std::u32string_view kBlank = U"_";

// The released voices have one id for each symbol, and attention takes the square of their number.
std::vector<int64_t> read_ids(const Config& list) {
  constexpr size_t kMaxIds = 4;
  std::vector<int64_t> ids = list.integers();
  require(ids.size() <= kMaxIds, "{} has {} ids; expected {} at most", list.where(), ids.size(), kMaxIds);
  return ids;
}

void read_symbols(const Config& config, Voice& voice) {
  const Config map = config["phoneme_id_map"];
  for (const auto& [name, ids] : map.entries()) {
    const std::u32string symbol = to_code_points(name);
    if (symbol.size() == 1) voice.symbols[symbol] = read_ids(ids);
  }
  for (const std::u32string_view symbol : {kStart, kEnd, kBlank}) {
    require(voice.symbols.contains(symbol), "{} lacks '{}'", map.where(), to_utf8(symbol));
  }
  if (!config["vowel_clusters"].is_list()) return;
  for (const Config& cluster : config["vowel_clusters"].items()) {
    std::string name;
    for (const Config& vowel : cluster.items()) name += vowel.text();
    const std::u32string symbol = to_code_points(name);
    voice.symbols[symbol] = read_ids(map[name]);
    voice.longest_symbol = std::max(voice.longest_symbol, symbol.size());
  }
}

}  // namespace

Voice Voice::parse(const Config& config) {
  config["phoneme_type"].expect({"espeak", "text"});
  Voice voice;
  read_symbols(config, voice);
  voice.sample_rate = static_cast<int>(integer_within(config["audio"]["sample_rate"], 1000, 192'000));
  if (config["phoneme_type"].text_or("espeak") == "espeak") {
    voice.espeak_voice = config["espeak"]["voice"].text();
    require(!voice.espeak_voice.empty(), "{} is empty", config["espeak"]["voice"].where());
  }
  voice.locale = config["language"]["code"].text_or(config["espeak"]["voice"].text_or(""));
  voice.language = language_code(voice.locale).value_or(voice.locale);

  const Config inference = config["inference"];
  voice.noise_scale = static_cast<float>(number_within(inference["noise_scale"], 0, 5, 0.667));
  voice.length_scale = static_cast<float>(number_within(inference["length_scale"], 0.1, 5, 1));
  voice.duration_noise_scale = static_cast<float>(number_within(inference["noise_w"], 0, 2, 0.8));

  voice.speaker_count = config["num_speakers"].size_or(1);
  voice.usual_speaker = config["default_speaker_id"].integer_or(0);
  if (config["speaker_id_map"]) {
    for (const auto& [name, id] : config["speaker_id_map"].entries()) voice.speakers[name] = id.integer();
  }
  return voice;
}

int64_t Voice::speaker(const std::string& name) const {
  if (name.empty()) return usual_speaker;
  // Names come first: those of some voices are numbers.
  if (const auto found = speakers.find(name); found != speakers.end()) return found->second;
  for (const auto& [known, id] : speakers) {
    if (ascii_lower(known) == ascii_lower(name)) return id;
  }
  const int64_t number = parse_integer(name).value_or(-1);
  require(number >= 0 && number < speaker_count, "this voice has no speaker '{}'", name);
  return number;
}

PhonemeIds Voice::ids(std::u32string_view phonemes) const {
  PhonemeIds result;
  const auto add = [&](std::u32string_view symbol) {
    const std::vector<int64_t>& numbers = symbols.find(symbol)->second;
    result.ids.insert(result.ids.end(), numbers.begin(), numbers.end());
  };
  add(kStart);
  add(kBlank);
  while (!phonemes.empty()) {
    std::u32string_view symbol = phonemes.substr(0, longest_symbol);
    while (symbol.size() > 1 && !symbols.contains(symbol)) symbol.remove_suffix(1);
    result.firsts.insert(result.firsts.end(), symbol.size(), result.ids.size());
    if (symbols.contains(symbol) && symbol != kStart && symbol != kEnd) {
      add(symbol);
      add(kBlank);
    } else {
      result.unknown += symbol;
    }
    phonemes.remove_prefix(symbol.size());
  }
  result.firsts.push_back(result.ids.size());
  add(kEnd);
  return result;
}

Pronunciation Voice::spell(std::string_view text) const {
  Pronunciation result;
  for (const char32_t character : to_code_points(decomposed(text))) {
    const char32_t letter = knows(character) ? character : to_lower(character);
    if (knows(letter)) {
      result.phonemes += letter;
    } else if (has_something_to_say(to_utf8({&character, 1}))) {
      result.unsaid += character;
    }
  }
  if (!has_something_to_say(to_utf8(result.phonemes))) result.phonemes.clear();
  return result;
}

}  // namespace voxport::piper
