// Files that name recordings. A list has one path a line, and comments. A manifest has NeMo's fields, in JSON or in a
// table: `audio_filepath`, and optionally `text`, `offset`, `duration`, `lang` and `rttm_filepath`.
#pragma once

#include <string>
#include <vector>

#include "audio/source.h"

namespace voxport {

struct ManifestItem {
  // A relative path starts from the folder of the manifest or list; failing that, from the working folder, as those
  // that `find` prints and NeMo's own do.
  fs::path file;
  AudioRange range;
  std::string text;
  std::string language;
  fs::path rttm;  // Its true turns.
};

// For scoring: each line must have a text, and those where it is null are left out, with a note. Errors name the line.
std::vector<ManifestItem> read_manifest(const fs::path& manifest, Monitor& monitor);

// A list or a manifest, whichever `content` is, without its texts.
std::vector<ManifestItem> parse_recording_list(std::string_view content, const fs::path& folder,
                                               const Monitor& monitor = {});

}  // namespace voxport
