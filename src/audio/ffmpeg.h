// The ffmpeg program, which decodes and encodes what the libraries cannot.
#pragma once

#include <string>
#include <vector>

#include "base/format.h"

namespace voxport {

// VOXPORT_FFMPEG, else the one on the PATH, else the one that the build found. Throws, saying how to get it.
fs::path find_ffmpeg();

// Arguments from a line that has one space between each two, and so no file's name.
std::vector<std::string> ffmpeg_words(std::string_view line);

}  // namespace voxport
