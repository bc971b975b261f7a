// A checkpoint opened by its family, with what is known of its origin.
#pragma once

#include "bundle/source.h"
#include "models/family.h"

namespace voxport {

class SourceModel {
 public:
  SourceModel(const ModelSource& source, const Checkpoint& checkpoint);

  const Family& family() const { return family_; }
  const Checkpoint& checkpoint() const { return checkpoint_; }
  const ModelSource& source() const { return source_; }
  // The family's facts, with the licence that the model card names.
  ModelFacts facts() const;
  // Of every tensor's name, shape and first bytes: enough to tell a fine-tune from its base without reading either.
  std::string digest() const;
  // Fills in the request's model name.
  Layout layout(LayoutRequest request) const;

 private:
  ModelSource source_;
  Checkpoint checkpoint_;
  const Family& family_;
  std::unique_ptr<Model> model_;
};

// The last part of the hub id or of the path, with only letters, digits and "._-".
std::string short_name(const ModelSource& source);

}  // namespace voxport
