#include "convert/inspect.h"

#include "bundle/bundle.h"
#include "bundle/foreign.h"
#include "bundle/source_model.h"

namespace voxport {

int64_t Inspection::parameter_count() const {
  int64_t count = 0;
  for (const TensorFacts& tensor : tensors) count += element_count(tensor.sizes);
  return count;
}

Inspection inspect_model(const ModelSource& source, Monitor& monitor) {
  if (is_bundle(source.path)) {
    const Manifest manifest = describe_bundle(source.path);
    return {.family = manifest.family,
            .facts = {.license = manifest.license, .credit = manifest.credit},
            .bundle = manifest};
  }
  const Checkpoint checkpoint = Checkpoint::open(source.path, source.base, monitor);
  Inspection inspection{.weights_name = checkpoint.weights_name(), .inert_globals = checkpoint.inert_globals()};
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    std::string dtype(tensor.encoding.empty() ? name_of(tensor.dtype) : tensor.encoding);
    if (!tensor.foreign_type.empty()) dtype = tensor.foreign_type;
    inspection.tensors.push_back({name, dtype, tensor.sizes});
  }
  // The tensors of a checkpoint that cannot be converted are what its owner most needs to see.
  try {
    const SourceModel model(source, checkpoint);
    inspection.facts = model.facts();
    model.layout({.layout = std::string(kTunedLayout)});
    inspection.family = model.family().name;
  } catch (const Error& error) {
    inspection.facts.warnings.emplace_back(error.what());
    if (const std::optional<Manifest> published = describe_published(source.path))
      inspection.family = published->family;
  }
  return inspection;
}

}  // namespace voxport
