// The flags of the commands that load a model: where it comes from, and how it is run.
#pragma once

#include "api/models.h"
#include "cli/flags.h"

namespace voxport {

constexpr const char* kModelHelp = "A short name, a hub id, a checkpoint (folder or file) or a bundle";

struct ModelFlags {
  // -m.
  void declare_name(Flags& flags, std::string_view default_name);
  void declare_source(Flags& flags, std::initializer_list<std::string_view> except = {});
  void declare_run(Flags& flags, std::string_view except = {});

  // These throw a usage error.
  ModelRequest request() const { return source_options().read(source, {.name = name}); }
  // For a command whose own options, `given`, have the language.
  ModelRequest request_for(const NamedOptions& given) const;
  RunOptions run_options() const { return voxport::run_options().read(run); }

  std::string name;
  NamedOptions source;
  NamedOptions run;
};

// With each value of --hotwords, a file or words with commas between them, replaced by its terms.
NamedOptions with_hotwords_read(NamedOptions given);

}  // namespace voxport
