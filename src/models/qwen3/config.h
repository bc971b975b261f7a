// The sizes and special ids of a Qwen3-TTS checkpoint, from its config.json.
#pragma once

#include <map>
#include <string>

#include "models/qwen3/transformer.h"

namespace voxport::qwen3 {

// The talker and the code predictor are both of this kind.
struct Transformer : TransformerSizes {
  int64_t vocabulary;
};

std::string describe(const Transformer& c);

// Where the voice comes from: a recording, a list of presets, or the instruction.
enum class Kind : uint8_t { base, custom_voice, voice_design };

struct Preset {
  int64_t id;
  // The language id that it takes in place of Chinese, or of none.
  std::optional<int64_t> dialect;
};

struct Settings {
  explicit Settings(const Config& config);

  // As in "0.6B Base".
  std::string name() const;
  bool follows_instructions() const;

  Kind kind;
  std::string size;  // As the config has it: "0b6".
  Transformer talker;
  Transformer predictor;  // Its vocabulary is the audio codes, with which the talker's starts.
  int64_t groups;         // The codes in a frame.
  int64_t text_vocabulary;
  int64_t text_width;

  struct TextIds {
    int64_t turn_start, turn_end, assistant, pad, begin, end;
  } text;
  struct CodecIds {
    int64_t pad, begin, end, think, no_think, think_begin, think_end;
  } codec;
  // By names in lower case.
  std::map<std::string, int64_t> languages;
  std::map<std::string, Preset> presets;
};

}  // namespace voxport::qwen3
