// The flags that commands share: where a model comes from, and how it is run.
#pragma once

#include "api/models.h"
#include "cli/flags.h"

namespace voxport {

constexpr const char* kModelHelp = "A short name, a hub id, a checkpoint (folder or file) or a bundle";

void declare_model(Flags& flags, ModelRequest& model, std::string_view default_name);
void declare_cache(Flags& flags, HubOptions& hub);
// With the cache.
void declare_hub(Flags& flags, ModelRequest& model);
// --base, with the hub's.
void declare_source(Flags& flags, ModelRequest& model);
void declare_vocoder(Flags& flags, ModelRequest& model);
void declare_threads(Flags& flags, std::optional<int64_t>& threads);
void declare_group_size(Flags& flags, std::optional<int64_t>& size);

class RunFlags {
 public:
  void declare(Flags& flags);
  // For the commands that transcribe.
  void declare_workers(Flags& flags);
  // Throws a usage error.
  RunOptions options() const;

 private:
  std::string precision_;
  std::string engine_;
  std::string device_;
  std::vector<std::string> engine_options_;
  std::optional<int64_t> group_size_;
  std::optional<int64_t> threads_;
  std::optional<int64_t> workers_;
};

}  // namespace voxport
