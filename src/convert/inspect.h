// What a checkpoint or a bundle holds, without running it.
#pragma once

#include <optional>

#include "base/monitor.h"
#include "base/tensor.h"
#include "bundle/manifest.h"
#include "bundle/source.h"
#include "models/family.h"

namespace voxport {

struct Inspection {
  struct TensorFacts {
    std::string name;
    std::string dtype;
    Sizes sizes;
  };

  int64_t parameter_count() const;

  // Empty, with the reason among the warnings, for a checkpoint that cannot be converted.
  std::string family;
  ModelFacts facts;

  // Of a checkpoint.
  std::string weights_name;
  std::vector<TensorFacts> tensors;
  std::vector<std::string> inert_globals;

  // Of a bundle.
  std::optional<Manifest> bundle;
};

Inspection inspect_model(const ModelSource& source, Monitor& monitor);

}  // namespace voxport
