// What FunASR's files say about a SenseVoice model.
#pragma once

#include <array>

#include "checkpoint/checkpoint.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport::sensevoice {

// The rows of the query table, which FunASR's code fixes.
constexpr int64_t kQueryRows = 16;
constexpr int64_t kWithItn = 14;
constexpr int64_t kWithoutItn = 15;
struct LanguageQuery {
  std::string_view code;
  int64_t row;
};
constexpr std::array<LanguageQuery, 7> kLanguageQueries = {
    {{"auto", 0}, {"zh", 3}, {"en", 4}, {"yue", 7}, {"ja", 11}, {"ko", 12}, {"nospeech", 13}}};
// The frames before the speech: language, emotion, event and whether digits are used.
constexpr int64_t kQueryFrames = 4;

// Kaldi's filter bank, of which `stacked` frames are joined every `skipped`, then (x + shift) * scale.
struct FrontEnd {
  int64_t stacked = 0;
  int64_t skipped = 0;
  std::vector<float> shift;
  std::vector<float> scale;

  int64_t width() const { return std::ssize(shift); }
  int64_t mels() const { return width() / stacked; }
};

struct Settings {
  explicit Settings(const Checkpoint& checkpoint);

  int64_t width;
  int64_t heads;
  int64_t hidden;
  int64_t blocks;
  int64_t tp_blocks;
  int64_t kernel;
  // How many frames further into the past the memory block's kernel lies.
  int64_t kernel_shift;
  FrontEnd front_end;
  Vocabulary vocabulary;
};

// Absent unless the checkpoint is FunASR's.
Config main_config(const Checkpoint& checkpoint);

}  // namespace voxport::sensevoice
