// Which special tokens a decoder was last trained with. No setting records that, so it is read from the logits
// of a run without audio.
#pragma once

#include "models/whisper/runner.h"
#include "models/whisper/vocabulary/tokens.h"

namespace voxport::whisper {

struct TrainedPrompt {
  // A fine-tune whose tokenizer was given no language saw none, and no task. What it then detects is noise.
  bool has_language = true;
  // Most fine-tunes saw none, and lose words if they are made to give them.
  bool has_timestamps = true;
};

TrainedPrompt find_trained_prompt(const Runner& runner, const SpecialTokens& special);

}  // namespace voxport::whisper
