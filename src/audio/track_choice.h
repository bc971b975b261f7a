// Which of a file's audio tracks to read. Those in different languages are alternatives; others are read together.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "audio/decode/decoder.h"

namespace voxport {

struct TrackChoice {
  std::vector<size_t> tracks;  // Indices, in order; at least one.
  // If some were passed over for their language: what to tell the user, going on from the file's name.
  std::string reason;
};

// `number` is as AudioOptions::track, and `language` a tag or empty. Without `several`, only one is chosen.
TrackChoice choose_tracks(std::span<const TrackInfo> tracks, int number, std::string_view language, bool several);

}  // namespace voxport
