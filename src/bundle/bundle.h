// A folder of converted graphs, ours or another tool's, as a family's loop sees it.
#pragma once

#include <optional>

#include "bundle/manifest.h"
#include "models/tasks/graph_source.h"

namespace voxport {

// Whether `path` is a bundle of graphs or a file of one, not a checkpoint.
bool is_bundle(const fs::path& path);

// Whether it is a bundle of tables of tensors, or such a table in any bundle. Those run as checkpoints do.
bool is_table_bundle(const fs::path& path);
// The tables of a manifest that `path` stands for: all of them for its folder, and one for a table's file.
std::vector<GraphEntry> tables_named_by(const fs::path& path, const Manifest& manifest);
// For a bundle of tables, the checkpoint that it stands for. Any other path stays as it is.
fs::path most_exact_table(const fs::path& path);

fs::path bundle_folder(const fs::path& path);

// Its voxport.json. For another tool's files, what their names and metadata say.
Manifest describe_bundle(const fs::path& path);

// Each graph of a compressible bundle once: at `precision` if it is there, else in the floats that it can be made from.
std::vector<GraphEntry> graphs_to_compress(const Manifest& manifest, Precision precision);

// Each graph once, as a Bundle with that path and precision would choose it.
std::vector<GraphEntry> graphs_to_run(const fs::path& path, const Manifest& manifest,
                                      std::optional<Precision> precision);

class Bundle : public GraphSource {
 public:
  // Each graph is taken at `precision`, by default int8, or at that of the file which `path` names. A graph
  // that lacks that precision is taken at the next higher one. Floats in a compressible format are compressed as
  // they are loaded.
  Bundle(const fs::path& path, std::optional<Precision> precision, const Engine& engine);
  Bundle(fs::path folder, const Manifest& manifest, std::optional<Precision> precision, const Engine& engine);

  const Manifest& manifest() const { return manifest_; }

  bool has_graph(std::string_view ending) const override { return find_graph(ending) != nullptr; }
  std::unique_ptr<Session> load(std::string_view ending) const override;
  bool has_file(std::string_view ending) const override { return find_file(ending) != nullptr; }
  Bytes file(std::string_view ending) const override;
  fs::path published_file() const override;
  bool is_published() const override { return manifest_.is_published; }
  std::string license() const override { return manifest_.license; }
  const Engine& engine() const override { return engine_; }
  bool mixes_rows() const override;
  bool feels_padding() const override;

  // Null if there is none.
  const GraphEntry* find_graph(std::string_view ending) const;

 private:
  bool is_quantized() const;
  const std::string* find_file(std::string_view ending) const;

  fs::path folder_;
  Manifest manifest_;
  std::optional<Precision> precision_;
  bool compresses_ = false;
  const Engine& engine_;
};

}  // namespace voxport
