// The rows of a manifest, whether it is JSON lines, a JSON array, or a CSV or TSV table under a header.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "audio/source.h"

namespace voxport {

struct ManifestRow {
  std::string file;  // As it is written, and never empty.
  AudioRange range;
  std::string language;
  std::optional<std::string> text;  // None for a null or an empty cell.
  std::string rttm;
};

bool is_manifest(std::string_view content);
// Whether it is what a table may call its column of recordings, such as "path".
bool is_file_heading(std::string_view heading);
// Texts are read, and required, only `with_texts`. Errors name the line, or the place in an array.
void for_each_manifest_row(std::string_view content, bool with_texts, const std::function<void(ManifestRow)>& use);

}  // namespace voxport
