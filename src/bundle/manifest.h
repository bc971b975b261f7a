// voxport.json: what a bundle holds, where it came from and how it was checked.
#pragma once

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
};

struct Manifest {
  static constexpr int kFormatVersion = 1;

  std::string producer;
  std::string family;
  std::string format;
  std::string layout;
  // A hub id with its commit, or the name of a local checkpoint.
  std::string source;
  std::string revision;
  // Tells sets of weights apart, wherever and under whatever name they are kept.
  std::string source_digest;
  std::string license;
  std::string credit;
  std::vector<GraphEntry> graphs;
  // Those that are not graphs.
  std::vector<std::string> files;
  // Where what it was made from lay on the machine that made it. A checkpoint from the hub has no path. The file
  // has "~" for the home folder.
  std::string source_path;
  std::string base_path;
  std::string vocoder_path;

  // Each once.
  std::vector<std::string> all_files() const;

  static Manifest read(const fs::path& folder);
  void write(const fs::path& folder) const;
};

}  // namespace voxport
