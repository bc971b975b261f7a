// Who speaks: a preset, or a voice cloned from a recording, which can be kept in a file.
#pragma once

#include <span>

#include "base/monitor.h"
#include "models/qwen3/config.h"

namespace voxport::qwen3 {

// Of an instruction, or of what a recording says.
constexpr size_t kMaxPromptCharacters = 2000;

struct Voice {
  // At most one of these two. With neither, the model makes a voice up.
  std::optional<int64_t> preset;
  std::vector<float> speaker_embedding;
  // Speech to go on from, if any: its words, and its frames [count, groups].
  std::string text;
  std::vector<int64_t> codes;
};

// By its content: a saved voice, and not a recording.
bool is_saved_voice(const fs::path& file);
std::string to_saved_voice(const Voice& voice, const Settings& c);
// Whether it was saved from a model of this kind and size.
bool is_saved_voice_for(const fs::path& file, const Settings& c);
Voice read_saved_voice(const fs::path& file, const Settings& c);

// Refuses a recording that is silent or too short. One that is too long is cut, unless it is needed `whole`.
std::vector<float> read_reference(const fs::path& file, int rate, bool whole, Monitor& monitor);

// The root of the mean square, without any constant offset.
float loudness(std::span<const float> samples);
// -50 dB.
constexpr float kSilence = 0.003F;

}  // namespace voxport::qwen3
