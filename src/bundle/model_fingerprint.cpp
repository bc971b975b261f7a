#include "bundle/model_fingerprint.h"

#include <algorithm>

#include "base/hash.h"
#include "bundle/bundle.h"
#include "bundle/model_card.h"
#include "checkpoint/fingerprint_v1.h"
#include "checkpoint/model_files.h"
#include "formats/format.h"

namespace voxport {
namespace {

bool holds_weights_of_graph(const fs::path& name) {
  return std::ranges::any_of(formats(), [&](const Format& format) {
    return std::ranges::count(format.foreign.data_extensions, name.extension().native()) > 0;
  });
}

std::string bundle_fingerprint(const fs::path& path, std::optional<Precision> precision, Monitor& monitor) {
  const fs::path folder = bundle_folder(path);
  const Manifest manifest = describe_bundle(path);
  NamedFiles files;
  const auto add = [&](const fs::path& file) {
    if (fs::is_regular_file(file)) files.emplace(file.lexically_relative(folder).string(), file);
  };
  for (const GraphEntry& graph : graphs_to_run(path, manifest, precision)) {
    for (const std::string& name : graph.files) {
      add(folder / name);
      // A package is a folder.
      if (!fs::is_directory(folder / name)) continue;
      for (const fs::path& file : fs::recursive_directory_iterator(folder / name)) add(file);
    }
  }
  // Of another tool's folder, all files are listed, whoever put them there.
  for (const std::string& name : manifest.files) {
    if (!manifest.layout.empty() || is_side_file_name(name) || holds_weights_of_graph(name)) add(folder / name);
  }
  return fingerprint_of(files, monitor);
}

std::string checkpoint_fingerprint(const CheckpointFiles& files, Monitor& monitor) {
  Hasher hasher;
  hasher.add(fingerprint_of(files.model_files(), monitor));
  // The card's languages become a graph's metadata. Its prose changes nothing.
  if (const std::optional<fs::path> card = files.find(kCardName)) hasher.add(card_header(*card));
  return hasher.finish();
}

// The notes on a choice of weights come when the checkpoint is opened.
CheckpointFiles find_quietly(const fs::path& path, const std::optional<fs::path>& base) {
  Monitor silent;
  return {path, base, silent};
}

}  // namespace

std::string model_fingerprint(const ModelSource& source, Monitor& monitor, std::optional<Precision> precision) {
  if (is_bundle(source.path)) return bundle_fingerprint(source.path, precision, monitor);
  return model_fingerprint(find_quietly(source.path, source.base), source.vocoder, monitor);
}

std::string model_fingerprint(const CheckpointFiles& files, const std::optional<fs::path>& vocoder, Monitor& monitor) {
  std::string own = checkpoint_fingerprint(files, monitor);
  if (!vocoder) return own;
  return with_context("cannot open the vocoder", [&] {
    return Hasher().add(own).add(checkpoint_fingerprint(find_quietly(*vocoder, std::nullopt), monitor)).finish();
  });
}

std::string model_fingerprint_v1(const ModelSource& source) {
  std::string files = fingerprint_v1(source.path);
  if (source.base) files += fingerprint_v1(*source.base);
  if (source.vocoder) files += fingerprint_v1(*source.vocoder);
  return files;
}

void require_unchanged(const ModelSource& source, const std::string& fingerprint, Monitor& monitor) {
  require(model_fingerprint(source, monitor) == fingerprint,
          "{} changed while it was being converted; try again once nothing writes to it", source.path);
}

}  // namespace voxport
