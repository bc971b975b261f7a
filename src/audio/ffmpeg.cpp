#include "audio/ffmpeg.h"

#include "base/os/installation.h"
#include "base/os/process.h"
#include "base/os/system.h"

namespace voxport {

fs::path find_ffmpeg() {
  if (const auto named = environment("VOXPORT_FFMPEG")) {
    if (is_program(*named)) return *named;
    if (const auto found = find_program(*named)) return *found;
    fail("this format needs the ffmpeg program, and VOXPORT_FFMPEG names {}, which is not a program", *named);
  }
  if (const auto found = find_program("ffmpeg")) return *found;
  const std::optional<fs::path> own = installed_file("ffmpeg");
  require(own && is_program(*own),
          "formats other than WAV, FLAC, MP3 and Ogg need the ffmpeg program; install it "
          "(apt install ffmpeg, brew install ffmpeg) or set VOXPORT_FFMPEG to its path");
  return *own;
}

std::vector<std::string> ffmpeg_words(std::string_view line) {
  const std::vector<std::string_view> words = split(line, ' ');
  return {words.begin(), words.end()};
}

}  // namespace voxport
