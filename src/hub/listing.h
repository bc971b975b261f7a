// The files of a repository at one commit, and which of them a model needs. The rule knows no family.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

struct HubFile {
  std::string path;  // Has passed is_safe_relative_path.
  uint64_t size = 0;
  // Both are empty, and the size is 0, where only the path is known.
  std::string git_id;
  std::string sha256;    // Of a large file, which Git holds only a pointer to.
  bool has_hash = true;  // If not, `git_id` only names this version of it, and is no hash of its content.

  // The name of its blob in the cache.
  const std::string& etag() const { return sha256.empty() ? git_id : sha256; }
};

using Listing = std::vector<HubFile>;

// Below a model's folder: its voices; and, if it has no other weights, "model.onnx", as transformers.js has it.
constexpr std::string_view kHubVoicesFolder = "voices";
constexpr std::string_view kHubGraphFolder = "onnx";

// The configs, tokenizers, voices, licences and descriptions of the model in `folder`.
Listing small_files(const Listing& listing, std::string_view folder);
// Each copy of the weights that `folder` has, the best first. One is enough.
std::vector<Listing> weights_choices(const Listing& listing, std::string_view folder);
// Whether only the config files beside them can say what the weights in `folder` are.
bool needs_config(const Listing& listing, std::string_view folder);
// Whether a file of this name would be taken for weights.
bool is_weights_name(std::string_view name);

// The hub's answers. Entries with unsafe paths are left out.
struct RevisionInfo {
  std::string commit;
  Listing paths;
};
RevisionInfo parse_revision_info(std::string_view json);
struct TreePage {
  Listing files;
  std::vector<std::string> folders;
};
TreePage parse_tree_page(std::string_view json);

// The form in which huggingface_hub caches a listing. One that is damaged, or of a later version, reads as none.
std::optional<Listing> parse_cached_listing(std::string_view json);
std::string format_cached_listing(const Listing& listing);

}  // namespace voxport
