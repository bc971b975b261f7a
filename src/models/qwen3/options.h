// Qwen3-TTS's own options, what each kind of model can do, and the way from both to a plan for the loop.
#pragma once

#include "models/qwen3/synthesis.h"

namespace voxport::qwen3 {

// What is absent stays as generation_config.json has it.
struct Options {
  std::string instruction;
  std::string voice_text;
  std::optional<double> temperature;
  std::optional<int64_t> top_k;
  std::optional<double> top_p;
  std::optional<double> repetition_penalty;
  std::optional<double> subtalker_temperature;
  std::optional<int64_t> subtalker_top_k;
  std::optional<double> subtalker_top_p;
  std::optional<int64_t> max_frames;
  std::optional<int64_t> frames;
  std::optional<double> min_length_ratio;
  std::optional<double> max_length_ratio;
  bool streaming_text = false;
};

const OptionTable<Options>& option_table();
SynthesisCapabilities capabilities_of(const Settings& c);

// All but a voice that comes from a file. `defaults` is generation_config.json, which may be absent. Throws a usage
// error for values that do not go together.
SynthesisPlan plan_synthesis(const SynthesisOptions& given, const Settings& c, const Config& defaults);

}  // namespace voxport::qwen3
