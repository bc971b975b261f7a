// A checkpoint opened by its family, with what is known of its origin.
#pragma once

#include "bundle/source.h"
#include "models/family.h"

namespace voxport {

class SourceModel {
 public:
  SourceModel(const ModelSource& source, const Checkpoint& checkpoint, std::optional<Checkpoint> vocoder = {});

  const Family& family() const { return family_; }
  const Checkpoint& checkpoint() const { return checkpoint_; }
  const ModelSource& source() const { return source_; }
  // With its vocoder, also where that is the usual one.
  ModelSource whole_source() const;
  // The family's facts, with the licence that the model card names.
  ModelFacts facts() const;
  // Of every tensor's name, shape and first bytes. It tells a fine-tune from its base, in whatever format each is
  // saved, but misses most edits: only model_fingerprint says that a model is unchanged.
  std::string digest() const;
  // See Model::confirm.
  void confirm(const Engine& engine) const;
  // Fills in the request's vocoder, and its model name unless it has one.
  Layout layout(LayoutRequest request) const;

 private:
  ModelSource source_;
  Checkpoint checkpoint_;
  std::optional<Checkpoint> vocoder_;
  const Family& family_;
  std::unique_ptr<Model> model_;
};

// None for a family that takes none; it is a usage error if the source names one then.
std::optional<Checkpoint> open_vocoder(const ModelSource& source, const Checkpoint& checkpoint, Monitor& monitor);

// What it is called on the hub; empty for a local model.
const std::string& hub_name(const ModelSource& source);
// The last part of the hub id or of the path, with only letters, digits and "._-". A snapshot in the hub's cache has
// the name of its repository.
std::string short_name(const ModelSource& source);

}  // namespace voxport
