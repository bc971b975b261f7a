// How to load a bundle: what export tells its user at the end.
#pragma once

#include "bundle/manifest.h"

namespace voxport {

struct Usage {
  // What voxport's own commands can do with it.
  bool listens = false;
  bool speaks = false;
  // An expression that opens it, at its first precision, in the runtime that its layout is for; or else one that opens
  // its first graph in its format's own runtime.
  std::string python;
};

Usage usage_of(const Manifest& manifest, const fs::path& folder);

}  // namespace voxport
