#include "models/qwen3/options.h"

#include <algorithm>

#include "base/files/text_file.h"
#include "text/unicode/language.h"

namespace voxport::qwen3 {
namespace {

// Eleven minutes, for one utterance.
constexpr int64_t kMostFrames = 8192;
constexpr std::string_view kUsualPreset = "ryan";

void set_prompt_text(std::string& field, std::string_view text) {
  field = trim(repair_utf8(text));
  if (const size_t length = to_code_points(field).size(); length > kMaxPromptCharacters) {
    fail_usage("it has {} characters; the limit is {}", length, kMaxPromptCharacters);
  }
}

// Where the config is silent, the values are those of the makers' package.
Options defaults_from(const Config& config) {
  // The last token is the end, which makes no frame.
  const int64_t most_frames = std::clamp<int64_t>(config["max_new_tokens"].integer_or(2048), 2, kMostFrames) - 1;
  return {.temperature = config["do_sample"].boolean_or(true) ? config["temperature"].number_or(0.9) : 0,
          .top_k = config["top_k"].integer_or(50),
          .top_p = config["top_p"].number_or(1),
          .repetition_penalty = config["repetition_penalty"].number_or(1.05),
          .subtalker_temperature =
              config["subtalker_dosample"].boolean_or(true) ? config["subtalker_temperature"].number_or(0.9) : 0,
          .subtalker_top_k = config["subtalker_top_k"].integer_or(50),
          .subtalker_top_p = config["subtalker_top_p"].number_or(1),
          .max_frames = most_frames,
          .min_length_ratio = LengthBounds().min_ratio,
          .max_length_ratio = LengthBounds().max_ratio};
}

const Preset* choose_preset(const SynthesisOptions& options, const Settings& c) {
  if (c.presets.empty() || !options.voice_file.empty()) return nullptr;
  const auto found = c.presets.find(options.voice.empty() ? std::string(kUsualPreset) : ascii_lower(options.voice));
  return &(found != c.presets.end() ? found : c.presets.begin())->second;
}

Conditioning choose_conditioning(const SynthesisOptions& given, const Options& options, const Settings& c) {
  if (!options.voice_text.empty() && given.voice_file.empty()) {
    fail_option("voice_text", "`voice_text` is what a recording says; give that recording as `voice_file`");
  }
  Conditioning conditioning{.voice = {.text = options.voice_text},
                            .instruction = options.instruction,
                            .streaming_text = options.streaming_text};
  for (const auto& [name, id] : c.languages) {
    if (!conditioning.language && language_code(name) == given.language) conditioning.language = id;
  }
  if (const Preset* preset = choose_preset(given, c)) {
    conditioning.voice.preset = preset->id;
    if (preset->dialect && (given.language.empty() || given.language == "zh")) conditioning.language = preset->dialect;
  }
  return conditioning;
}

}  // namespace

const OptionTable<Options>& option_table() {
  static const auto table =
      OptionTable<Options>{
          option("instruct", &Options::instruction, "How to speak, or the voice to design", set_prompt_text),
          option("voice_text", &Options::voice_text, "What the recording says, for a closer clone", set_prompt_text),
          option("temperature", &Options::temperature, "For sampling a frame's first code; 0 is greedy")
              .range(0, 100)
              .by_default("0.9"),
          option("top_k", &Options::top_k, "Sample among so many codes; 0 is all").range(0, 1e6).by_default("50"),
          option("top_p", &Options::top_p, "Sample among the likeliest codes that add up to this")
              .range(0, 1)
              .by_default("1"),
          option("repetition_penalty", &Options::repetition_penalty, "On first codes that came before")
              .range(0.01, 100)
              .by_default("1.05"),
          option("subtalker_temperature", &Options::subtalker_temperature, "The temperature of a frame's other codes")
              .range(0, 100)
              .by_default("0.9"),
          option("subtalker_top_k", &Options::subtalker_top_k, "Their top-k").range(0, 1e6).by_default("50"),
          option("subtalker_top_p", &Options::subtalker_top_p, "Their top-p").range(0, 1).by_default("1"),
          option("max_frames", &Options::max_frames, "The most frames, of 80 ms, in any sentence")
              .range(1, kMostFrames)
              .by_default("8191"),
          option("frames", &Options::frames, "Exactly so many frames in each sentence, for benchmarks")
              .range(1, kMostFrames)
              .restricted(),
          option("min_length_ratio", &Options::min_length_ratio, "The least frames for each token of text")
              .range(0, 1000)
              .by_default("0")
              .restricted(),
          option("max_length_ratio", &Options::max_length_ratio, "The most frames for each token of text")
              .range(0, 1000)
              .by_default("8")
              .restricted(),
          option("streaming_text", &Options::streaming_text, "Feed one token of text with each frame, not all first"),
      }
          .heading("Qwen3-TTS");
  return table;
}

SynthesisCapabilities capabilities_of(const Settings& c) {
  SynthesisCapabilities can{{.model = fmt("a Qwen3-TTS {} model", c.name()), .options = option_table().names()}};
  for (const auto& [name, preset] : c.presets) can.voices.push_back(name);
  for (const auto& [name, id] : c.languages) {
    // Dialects have no code; they come with their speakers.
    if (const std::optional<std::string> code = language_code(name)) can.languages.push_back(*code);
  }
  if (c.follows_instructions()) {
    can.advice["speed"] = "ask for a pace with `instruct`";
  } else {
    std::erase(can.options, "instruct");
    can.advice["instruct"] = "use the 1.7B CustomVoice or VoiceDesign";
  }
  can.clones_recordings = c.kind == Kind::base;
  if (can.clones_recordings) {
    can.options.emplace_back("voice_file");
    can.advice["voice"] = "give a recording to clone as `voice_file`";
    return can;
  }
  std::erase(can.options, "voice_text");
  const std::string own = c.presets.empty() ? "describe a voice with `instruct`" : "one of: " + join(can.voices);
  can.advice["voice_file"] = can.advice["voice_text"] = "it has no speaker encoder, so use a Base model, or " + own;
  if (c.presets.empty()) can.advice["voice"] = own;
  return can;
}

SynthesisPlan plan_synthesis(const SynthesisOptions& given, const Settings& c, const Config& defaults) {
  const Options options = option_table().read(given.family, defaults_from(defaults));
  with_context("generation_config.json", [&] { option_table().check(options); });
  if (options.min_length_ratio > options.max_length_ratio) {
    fail_option("min_length_ratio", "`min_length_ratio` ({}) is above `max_length_ratio` ({})",
                *options.min_length_ratio, *options.max_length_ratio);
  }
  const auto single = [](const std::optional<double>& value) { return static_cast<float>(*value); };
  return {.conditioning = choose_conditioning(given, options, c),
          .sampling = {.first = {single(options.temperature), *options.top_k, single(options.top_p)},
                       .others = {single(options.subtalker_temperature), *options.subtalker_top_k,
                                  single(options.subtalker_top_p)},
                       .repetition_penalty = single(options.repetition_penalty)},
          .bounds = {.forced = options.frames,
                     .most = *options.max_frames,
                     .min_ratio = *options.min_length_ratio,
                     .max_ratio = *options.max_length_ratio}};
}

}  // namespace voxport::qwen3
