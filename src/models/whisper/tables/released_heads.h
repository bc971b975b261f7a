// The alignment heads of OpenAI's models, for the files that list none.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace voxport::whisper {

struct ModelSizes {
  bool operator==(const ModelSizes&) const = default;

  int64_t width;
  int64_t decoder_layers;
  int64_t vocabulary;
};

// Pairs of a layer and a head, in rising order; none if no released model has these sizes. A fine-tune keeps the heads
// of the model that it came from. large-v1 and large-v2 have the same sizes, so the file's name decides between them.
// If it names neither, the heads of both are given, and the aligner takes the sharpest.
std::vector<std::array<int64_t, 2>> released_alignment_heads(const ModelSizes& sizes, std::string_view file_name);

}  // namespace voxport::whisper
