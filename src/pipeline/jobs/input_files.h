// The files that a path stands for: those in a folder, or those that a list names.
#pragma once

#include "pipeline/jobs/recording_list.h"

namespace voxport {

// What to look for in a folder. A file that is named is read whatever it is called.
struct InputKind {
  std::string_view extensions;  // With spaces between them.
  std::string_view name;
};

constexpr InputKind kRecordings{
    .extensions =
        ".3g2 .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .caf .dts .eac3 .flac .flv .m2t .m2ts .m4a .m4b "
        ".m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mts .mxf .oga .ogg .ogv .opus .rf64 .sph .spx .ts .vob .w64 "
        ".wav .wave .weba .webm .wma .wmv .wv",
    .name = "audio or video file"};
constexpr InputKind kRawRecordings{.extensions = ".pcm .raw", .name = ".pcm or .raw file"};

// By its extension, in any letter case.
bool is_of_kind(const fs::path& file, const InputKind& kind);
// By the names alone. A folder is within itself.
bool is_within(const fs::path& path, const fs::path& folder);

struct FolderListing {
  std::vector<fs::path> files;
  // Subfolders that could not be read, with the reasons.
  std::vector<std::pair<fs::path, std::string>> unreadable;
};

// In name order, without hidden entries. Links to folders are followed unless they lead back up, and no folder is
// listed twice. Throws if there is nothing to list.
FolderListing list_folder(const fs::path& folder, const InputKind& kind, const Monitor& monitor);
// The files, then the unreadable subfolders, which fail by name when they are read.
std::vector<fs::path> files_below(const fs::path& folder, const InputKind& kind);
// Whether there is such a file, by its extension or by how it starts.
bool is_recording(const fs::path& file);
// By its extension; a .txt file only if its first entry names a file.
bool is_recording_list(const fs::path& file, const Monitor& monitor = {});
// Of a folder, a list or a manifest. Any other file stands for itself.
std::vector<ManifestItem> list_recordings(const fs::path& path);

}  // namespace voxport
