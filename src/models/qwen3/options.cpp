#include "models/qwen3/options.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "text/unicode/language.h"

namespace voxport::qwen3 {
namespace {

// Eleven minutes, for one utterance.
constexpr int64_t kMostFrames = 8192;
constexpr std::string_view kUsualPreset = "ryan";

template <class Number>
Number within(Number value, Number lowest, Number highest, std::string_view flag) {
  if (value >= lowest && value <= highest) return value;
  fail_usage("--{} must be from {} to {}, not {}", flag, lowest, highest, value);
}

// The fallbacks are those of the makers' package.
Sampling choose_sampling(const DrawOptions& wanted, const Config& defaults, const std::string& prefix) {
  const std::string flag = replace_all(prefix, "_", "-");
  const bool samples = defaults[prefix.empty() ? "do_sample" : prefix + "dosample"].boolean_or(true);
  const double temperature = wanted.temperature.value_or(samples ? defaults[prefix + "temperature"].number_or(0.9) : 0);
  const int64_t top_k = wanted.top_k.value_or(defaults[prefix + "top_k"].integer_or(50));
  const double top_p = wanted.top_p.value_or(defaults[prefix + "top_p"].number_or(1));
  return {.temperature = static_cast<float>(within(temperature, 0.0, 100.0, flag + "temperature")),
          .top_k = within<int64_t>(top_k, 0, 1'000'000, flag + "top-k"),
          .top_p = static_cast<float>(within(top_p, 0.0, 1.0, flag + "top-p"))};
}

std::string prompt_text(const std::string& text, std::string_view flag) {
  std::string clean(trim(repair_utf8(text)));
  if (const size_t length = to_code_points(clean).size(); length > kMaxPromptCharacters)
    fail_usage("{} has {} characters; the limit is {}", flag, length, kMaxPromptCharacters);
  return clean;
}

const Preset* choose_preset(const SynthesisOptions& options, const Settings& c) {
  if (options.voice.empty()) {
    if (c.presets.empty() || !options.voice_file.empty()) return nullptr;
    const auto usual = c.presets.find(std::string(kUsualPreset));
    return &(usual != c.presets.end() ? usual : c.presets.begin())->second;
  }
  if (const auto found = c.presets.find(ascii_lower(options.voice)); found != c.presets.end()) return &found->second;
  if (!c.presets.empty()) fail_usage("there is no voice '{}'; choose from: {}", options.voice, join(preset_names(c)));
  fail_usage("there is no voice '{}', as a {} model has no named ones; {}", options.voice, c.name(),
             c.kind == Kind::base ? "give --voice a recording to clone" : "describe one with --instruct");
}

std::optional<int64_t> choose_language(const std::string& code, const Settings& c) {
  if (code.empty()) return std::nullopt;
  std::vector<std::string> known;
  for (const auto& [name, id] : c.languages) {
    // Dialects have no code; they come with their speakers.
    const std::optional<std::string> own = language_code(name);
    if (own == code) return id;
    if (own) known.push_back(fmt("{} ({})", name, *own));
  }
  fail_usage("this model does not speak '{}'; choose auto, or one of: {}", code, join(known));
}

void check_cloning(const SynthesisOptions& options, const Settings& c) {
  if (!options.voice_file.empty() && c.kind != Kind::base) {
    fail_usage("a {} model has no speaker encoder, so it cannot clone the voice of {}; use a Base model, or {}",
               c.name(), options.voice_file,
               c.presets.empty() ? "describe a voice with --instruct" : "one of: " + join(preset_names(c)));
  }
  if (!options.voice_text.empty() && options.voice_file.empty())
    fail_usage("--voice-text is what a recording says; give that recording with --voice");
}

}  // namespace

Drawing choose_drawing(const SynthesisOptions& options, const Config& defaults) {
  const CodeOptions& codes = options.codes;
  const double penalty = codes.repetition_penalty.value_or(defaults["repetition_penalty"].number_or(1.05));
  return {.first = choose_sampling(codes.first, defaults, ""),
          .others = choose_sampling(codes.others, defaults, "subtalker_"),
          .repetition_penalty = static_cast<float>(within(penalty, 0.01, 100.0, "repetition-penalty"))};
}

LengthBounds choose_bounds(const SynthesisOptions& options, const Config& defaults) {
  if (options.threshold) fail_usage("Qwen3-TTS has no stop threshold; --max-length-ratio bounds its length");
  // The last token is the end, which makes no frame.
  const int64_t usual = std::clamp<int64_t>(defaults["max_new_tokens"].integer_or(2048), 2, kMostFrames) - 1;
  LengthBounds bounds{.most = within<int64_t>(options.codes.max_frames.value_or(usual), 1, kMostFrames, "max-frames")};
  if (options.codes.frames) bounds.forced = within<int64_t>(*options.codes.frames, 1, kMostFrames, "frames");
  bounds.max_ratio = within(options.max_length_ratio.value_or(bounds.max_ratio), 0.0, 1000.0, "max-length-ratio");
  bounds.min_ratio = within(options.min_length_ratio.value_or(0), 0.0, bounds.max_ratio, "min-length-ratio");
  return bounds;
}

Manner choose_manner(const SynthesisOptions& options, const Settings& c) {
  if (options.speed != 1) {
    fail_usage("Qwen3-TTS has one speed; leave out --speed{}",
               c.follows_instructions() ? ", and ask for a pace with --instruct" : "");
  }
  if (options.spectrogram) fail_usage("Qwen3-TTS makes no spectrogram");
  check_cloning(options, c);
  Manner manner{.voice = {.text = prompt_text(options.voice_text, "--voice-text")},
                .language = choose_language(options.language, c),
                .instruction = prompt_text(options.instruction, "--instruct"),
                .streaming_text = options.codes.streaming_text};
  if (!manner.instruction.empty() && !c.follows_instructions()) {
    fail_usage("a {} model ignores instructions; leave out --instruct, or use the 1.7B CustomVoice or VoiceDesign",
               c.name());
  }
  if (const Preset* preset = choose_preset(options, c)) {
    manner.voice.preset = preset->id;
    if (preset->dialect && (options.language.empty() || options.language == "zh")) manner.language = preset->dialect;
  }
  return manner;
}

std::vector<std::string> preset_names(const Settings& c) {
  std::vector<std::string> names;
  names.reserve(c.presets.size());
  for (const auto& [name, preset] : c.presets) names.push_back(name);
  return names;
}

}  // namespace voxport::qwen3
