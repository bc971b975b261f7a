// From what a user calls a model to where the hub keeps it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace voxport {

constexpr std::string_view kDefaultRecognitionModel = "whisper-small";
constexpr std::string_view kDefaultSynthesisModel = "piper/en_US-ljspeech-medium";
constexpr std::string_view kDefaultDiarizationModel = "community-1";

constexpr std::string_view kDataSetPrefix = "datasets/";

struct HubModel {
  std::string id;        // owner/name, or as in a data set's address: datasets/owner/name.
  std::string revision;  // A branch, tag or commit; empty if none was named.
  std::string folder;    // Inside the repository; empty for its top.

  bool operator==(const HubModel&) const = default;
};

struct ShortName {
  std::string_view name;
  std::string_view id;
  std::string_view revision;
};

std::span<const ShortName> short_names();

// From a short name, "owner/name", "owner/name:folder" or the address of a model's page or folder. A `revision`
// replaces the one that the name stands for; one that cannot exist is a usage error.
std::optional<HubModel> hub_model(std::string_view name, std::string_view revision = {});
// A name that leads to this folder of a repository.
std::string folder_name(std::string_view id, std::string_view folder);

// What to try in place of a name that is no model's.
std::string naming_advice(std::string_view name);
// Another id, among those that have short names, that this one may be a misspelling of; or empty.
std::string similar_id(std::string_view id);

inline bool is_data_set(std::string_view id) {
  return id.starts_with(kDataSetPrefix) && id.find('/', kDataSetPrefix.size()) != std::string_view::npos;
}

// True if it stays inside the folder to which it is appended, and can be shown on a terminal.
bool is_safe_relative_path(std::string_view path);
bool is_hexadecimal(std::string_view text, size_t length);
inline bool is_commit(std::string_view text) { return is_hexadecimal(text, 40); }

}  // namespace voxport
