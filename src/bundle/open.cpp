#include "bundle/open.h"

#include "bundle/bundle.h"
#include "bundle/tuned_cache.h"
#include "models/registry.h"

namespace voxport {

std::unique_ptr<Recognizer> open_recognizer(const ModelSource& source, std::optional<Precision> precision,
                                            const Engine& engine, Monitor& monitor) {
  std::unique_ptr<Recognizer> recognizer;
  const auto load = [&](const fs::path& path) {
    with_context(fmt("cannot run {}", path), [&] {
      const Bundle bundle(path, precision, engine);
      recognizer = family_named(bundle.manifest().family).load(bundle);
    });
  };
  if (is_bundle(source.path)) {
    load(source.path);
  } else {
    with_tuned_build(source, precision.value_or(Precision::int8), monitor, load);
  }
  return recognizer;
}

}  // namespace voxport
