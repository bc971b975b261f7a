// Models from the Hugging Face hub, by way of its usual cache.
#pragma once

#include <functional>
#include <string>

#include "base/monitor.h"
#include "hub/names.h"

namespace voxport {

// What is left empty comes from the environment, as for huggingface_hub.
struct HubOptions {
  std::string token;            // Else HF_TOKEN, else the one stored by logging in.
  fs::path cache_dir;           // Else HF_HUB_CACHE, else hub/ in HF_HOME.
  bool offline = false;         // Also set by HF_HUB_OFFLINE.
  bool refresh = false;         // Asks the hub where the revision points now, even if the model is in the cache.
  bool force_download = false;  // Fetches every file again.
};

fs::path hub_cache_folder(const HubOptions& options);

struct Snapshot {
  fs::path folder;
  std::string commit;
};

enum class Wanted : uint8_t { model, small_files };

// Is given the folder of a checkpoint's small files before its weights are fetched, and throws if they are of no use.
using ConfigCheck = std::function<void(const fs::path&)>;

// Makes no request if the cache has all that is wanted. If the hub cannot be asked, cached weights are enough. A model
// stays at the commit at which it was first used, until `refresh` or `force_download`.
Snapshot fetch_model(const HubModel& model, Wanted wanted, const HubOptions& options, Monitor& monitor,
                     const ConfigCheck& check = {});
// For a model that fetch_model has brought: the first of these files beside its weights that it has, if any.
std::optional<fs::path> fetch_extra_file(const HubModel& model, const Snapshot& snapshot,
                                         std::span<const std::string> names, const HubOptions& options,
                                         Monitor& monitor);
// One file at the top of the data set owner/name, in the same way.
fs::path fetch_data_file(std::string_view data_set, std::string_view file, const HubOptions& options, Monitor& monitor);

}  // namespace voxport
