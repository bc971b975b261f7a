// The options that say which part of a file's sound is read, and how.
#pragma once

#include "audio/source.h"
#include "base/options/table.h"

namespace voxport {

constexpr int kMostTracks = 1024;
constexpr int kMostChannels = 1024;

const OptionTable<AudioOptions>& audio_options();
// Throws a usage error for options that do not go together.
void check_options(const AudioOptions& options);

}  // namespace voxport
