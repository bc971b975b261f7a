// A microphone, through the ffmpeg program: ALSA on Linux, and AVFoundation on macOS.
#pragma once

#include "audio/source.h"

namespace voxport {

// `device` is that system's name for it, or empty for the usual one. It has no end: reading throws if it stops.
std::unique_ptr<AudioSource> open_microphone(const std::string& device, int rate, Monitor& monitor);

}  // namespace voxport
