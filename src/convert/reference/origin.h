// From a bundle back to the graphs that it should hold.
#pragma once

#include "bundle/bundle.h"
#include "bundle/source_model.h"

namespace voxport {

// Whether it is a tuned build that uses our own operators.
bool has_own_kernels(const Bundle& bundle);

// Notes in a manifest where on this machine its checkpoint is, for remember_origin.
void record_origin(const ModelSource& source, Manifest& manifest);

// Throws unless `source` is a checkpoint of the model that the bundle holds, as far as its manifest can tell.
SourceModel open_origin(ModelSource source, const Manifest& manifest, Monitor& monitor);

// What the bundle was written from. For another tool's files, the layout whose graphs they have.
Layout layout_of(const SourceModel& model, const Bundle& bundle, const fs::path& folder, Precision precision);

// An engine for the graphs of a format. It keeps no compiled models, as those of files under test are not worth a
// place.
std::shared_ptr<Engine> open_checking_engine(std::string_view format, EngineOptions options);

}  // namespace voxport
