// How to load a bundle: what export tells its user at the end.
#pragma once

#include "bundle/manifest.h"

namespace voxport {

struct Usage {
  // The name of its task; empty for a part of a model, which voxport cannot run.
  std::string_view task;
  // Whether verifying it compares words with the source's.
  bool compares_words = false;
  // An expression that opens it, at its first precision, in the runtime that its layout is for; or else one that opens
  // its first graph in its format's own runtime.
  std::string python;
};

Usage usage_of(const Manifest& manifest, const fs::path& folder);

}  // namespace voxport
