#include "convert/export/resave.h"

#include <utility>

#include "base/files/output.h"
#include "base/version.h"
#include "bundle/bundle.h"
#include "bundle/local_paths.h"

namespace voxport {
namespace {

void copy_into(const fs::path& from, const fs::path& folder) {
  OutputFile file(folder / from.filename());
  const Bytes content = Bytes::map(from);
  if (from.extension() == ".json") {
    file.write(without_local_paths(from.filename().native(), content.view()));
  } else {
    file.write(content.view());
  }
  file.finish();
}

std::map<std::string, std::string> companions_of(const Format& format, const WriteOptions& options) {
  return format.companions != nullptr ? format.companions(options) : std::map<std::string, std::string>();
}

}  // namespace

Manifest resave_bundle(const fs::path& path, const std::vector<WriteOptions>& variants, const fs::path& folder,
                       Monitor& monitor) {
  const Manifest source = describe_bundle(path);
  const fs::path origin = bundle_folder(path);
  const Format& format = format_named(source.format);
  Manifest manifest = source;
  // Only what this release made of fp32 weights is taken to have the bytes of a direct export.
  const bool is_exact = source.producer == fmt("voxport {}", version());
  const std::string saved_again =
      fmt("voxport {}, from files by {}", version(), source.producer.empty() ? "another tool" : source.producer);
  if (!is_exact) manifest.producer = saved_again;
  if (!variants.empty()) {
    manifest.graphs.clear();
    for (const auto& [name, content] : companions_of(format, {.precision = format.lowest()}))
      std::erase(manifest.files, name);
  }
  // Copying does not notice a file of weights that is too short.
  for (const GraphEntry& graph : manifest.graphs) format.foreign.identify(origin / graph.files[0]);
  for (const std::string& name : manifest.all_files()) copy_into(origin / name, folder);

  for (WriteOptions options : variants) {
    options.only_precision = variants.size() == 1;
    for (GraphEntry graph : graphs_to_compress(source, options.precision)) {
      // What was measured holds only for weights that stay as they are.
      if (const Precision before = std::exchange(graph.precision, options.precision); before != options.precision) {
        graph = {.name = graph.name, .precision = graph.precision, .files = graph.files};
        if (options.precision == Precision::int4) graph.group_size = options.group_size;
        if (before != Precision::fp32 && is_exact) manifest.producer = saved_again;
      }
      if (!graph.plan.empty()) copy_into(origin / graph.plan, folder);
      graph.files = format.compress(origin / graph.files[0], graph.name, folder, options, monitor);
      manifest.graphs.push_back(std::move(graph));
    }
    if (!options.only_precision) continue;
    for (const auto& [name, content] : companions_of(format, options)) {
      write_file(folder / name, content);
      manifest.files.push_back(name);
    }
  }
  return manifest;
}

}  // namespace voxport
