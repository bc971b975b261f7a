// voxport.json: what a bundle holds, where it came from and how it was checked.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/format.h"
#include "graph/precision.h"

namespace voxport {

constexpr std::string_view kManifestName = "voxport.json";

// Of one output of a written graph from the fp32 graph's, on the same input.
struct OutputDifference {
  std::string output;
  double max_difference = 0;
  double largest_value = 0;
  std::optional<double> snr_db;
};

struct GraphEntry {
  std::string name;
  Precision precision = Precision::fp32;
  // The one to open, then any that it refers to.
  std::vector<std::string> files;
  // Empty if the graph was not verified.
  std::vector<OutputDifference> differences;
  // How it was quantized, where its precision does not say all: the size of int4's groups, and the file of a plan.
  std::optional<int64_t> group_size;
  std::string plan;
  // The model's transcript of the built-in recording at this precision, or the text that it was given to say; empty if
  // that went unchecked. For the former, how many of the words differ from fp32's.
  std::string sample_text;
  std::optional<int64_t> word_differences;
  // If this is a table of tensors and no graph: the name of its format. Its differences are those of its weights.
  std::string table;
};

// Where on this machine a bundle's sources lie. A path is empty for what it has none of, or takes from the hub by name.
struct Origin {
  bool operator==(const Origin&) const = default;

  std::string checkpoint;
  std::string base;
  std::string vocoder;
};

struct Manifest {
  static constexpr int kFormatVersion = 2;

  std::string producer;
  std::string family;
  std::string format;
  std::string layout;
  // A hub id with its commit, or the name of a local checkpoint.
  std::string source;
  std::string revision;
  // Whose adapter was applied, if the source has one for each language.
  std::string source_language;
  // Which model it is: see SourceModel::digest.
  std::string source_digest;
  // Exactly what it was made from: see model_fingerprint. Version 1 has none.
  std::string source_fingerprint;
  std::string license;
  std::string credit;
  std::vector<GraphEntry> graphs;
  // Those that are not graphs.
  std::vector<std::string> files;
  // By file name, so that a later export can tell which files were edited. Only exports have them.
  std::map<std::string, std::string> checksums;
  // Never written. Version 1 has it in the file; for the others, see recall_origin.
  Origin origin;
  // Never written. It describes one graph as its makers published it: see Publication.
  bool is_published = false;

  // With only those entries that are graphs.
  Manifest without_tables() const;
  // Each once.
  std::vector<std::string> all_files() const;
  // Those at which every graph can run, from the most exact. A graph that stays fp32 at every precision does not make
  // the bundle an fp32 one.
  std::vector<Precision> precisions() const;
  // Throws unless it is one of them.
  void require_precision(Precision wanted) const;

  static Manifest read(const fs::path& folder);
  void write(const fs::path& folder) const;
};

}  // namespace voxport
