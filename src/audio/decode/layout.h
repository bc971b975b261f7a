// Which loudspeaker each channel is meant for.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace voxport {

enum class Placement : uint8_t { front, centre, surround, low_frequency };

// One for each channel, or empty if they are all alike.
using Layout = std::vector<Placement>;

// From a WAV file's channel mask. Where that is 0, six channels are taken for 5.1 and eight for 7.1, as players do.
Layout layout_of_mask(uint32_t mask, int channels);
// From ffmpeg's name for it, such as "5.1(side)".
Layout layout_of_name(std::string_view name, int channels);
// The orders that these formats fix for each number of channels. Opus has that of Vorbis.
Layout flac_layout(int channels);
Layout vorbis_layout(int channels);

}  // namespace voxport
