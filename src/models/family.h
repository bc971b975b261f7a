// What a family of models offers: graphs from its checkpoints, and a loop that drives those graphs.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/monitor.h"
#include "checkpoint/checkpoint.h"
#include "formats/file_naming.h"
#include "graph/graph.h"
#include "graph/tensor_table.h"
#include "models/tasks/graph_source.h"
#include "models/tasks/task.h"
#include "models/tasks/voice_library.h"

namespace voxport {

class OptionRows;

// Names and values, in the order in which to show them.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct ModelFacts {
  Facts config;
  Facts front_end;
  int64_t vocabulary_size = 0;
  // Of the makers' own weights; a model card that names another licence overrides it.
  std::string license;
  std::string credit;
  // What a user should know before relying on the model.
  std::vector<std::string> warnings;
};

// The name of our own layout, which every family has: it is free to be whatever runs fastest.
constexpr std::string_view kTunedLayout = "tuned";

// The layout for formats with fixed shapes: one row of one length, and the front end among the graphs.
constexpr std::string_view kWindowLayout = "fixed-window";

struct LayoutEntry {
  std::string_view format;
  // Usually that of the runtime which expects it.
  std::string_view name;
  // Python expressions with which that runtime opens a bundle. The first whose files are all there applies. {NAME}
  // stands for the path of the graph or file whose name ends so. There are also {folder}; {quantization}, which is None
  // for fp32; and {model_type}, from config.json. {NAME.name} is a graph's file without its folder, and {plain_folder}
  // is there only if a runtime that is given no file names finds the first precision.
  std::vector<std::string_view> python;
  // Its graphs are only part of a model, so the family's loop cannot run them. Such a layout has a `feeder`.
  bool is_partial = false;
};

struct LayoutRequest {
  // kTunedLayout, or one of the family's `layouts`.
  std::string layout;
  // What it will be written as, for a layout that several formats have.
  std::string format;
  // The last part of the hub id, or the checkpoint's own name; safe in a file name.
  std::string model_name;
  // What the graphs will be quantized to. Only the tuned layout may depend on it.
  Precision precision = Precision::fp32;
  // The samples in a fixed window, if the user chose a length.
  std::optional<int64_t> window;
  // For a family that has a `usual_vocoder`. Without one its graph is left out, which serves only to inspect the rest.
  std::optional<Checkpoint> vocoder;
};

// Graphs with the names, types and metadata that some runtime expects, and the files that go with them.
struct Layout {
  std::vector<Graph> graphs;
  std::map<std::string, std::string> files;
  // For a runtime that looks for a file beside each graph's: by what is added to that one's name.
  std::map<std::string, std::string> sidecars;
  // For one graph that is only part of a model, which no loop can run: makes its inputs from audio [1, samples], so
  // that it can be checked. It is not written.
  std::optional<Graph> feeder;
  // In place of graphs; or beside them, for a runtime that takes a graph for only a part of its own network. Its file
  // must read back as a checkpoint of the family.
  std::optional<TensorTable> table;
  // What the user of these files should know, each as one sentence.
  std::vector<std::string> notes;
  FileNaming naming;
};

class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  virtual ModelFacts facts() const = 0;
  // Reads no weights, but fails if one is missing, misshapen or left over.
  virtual Layout layout(const LayoutRequest& request) const = 0;
  // For weights that came in a graph: throws unless the family's network computes what that graph does.
  virtual void confirm(const Engine& /*engine*/) const {}
};

template <class SomeModel>
std::unique_ptr<Model> open_as(const Checkpoint& checkpoint) {
  return std::make_unique<SomeModel>(checkpoint);
}

// A graph file in one of our formats, as its makers published it, and the names of the files beside it that belong to
// it.
struct PublishedGraph {
  fs::path file;
  std::vector<std::string> side_files;
  std::string license;
};

// For a family whose makers publish graphs. Such a graph is a checkpoint: a source of weights, and not a bundle.
struct Publication {
  // None if `path`, a file or a folder, names no such graph.
  std::optional<PublishedGraph> (*find)(const fs::path& path) = nullptr;
  // For somebody whose files no family recognizes, as a clause: "for a ... put ... beside ...".
  std::string_view advice;
  // Whether the loop can run one as it is, if it cannot be rebuilt.
  bool runs_as_it_is = false;
};

// A voice that can be had by name, without a model being loaded to say so.
struct ListedVoice {
  std::string model;
  std::string voice;     // Empty for a model's only or usual one.
  std::string language;  // A tag; or several, with commas between them.
  int64_t speakers = 1;  // For one that stands for many.
  std::string license;
};

// Gives the folder with the small files of a model on the hub, or none. Unless they are `needed`, only the cache is
// asked.
using SmallFiles = std::function<std::optional<fs::path>(const std::string& model, bool needed)>;

struct Family {
  std::string_view name;
  Loader loader;
  // For each format, the usual one comes first.
  std::vector<LayoutEntry> layouts;

  // What the configs of its checkpoints call their architecture. Weights are downloaded only for such a name. One that
  // ends in '*' stands for all that start so, in any case.
  std::vector<std::string_view> architectures;
  bool (*is_checkpoint)(const Checkpoint& checkpoint) = nullptr;
  std::unique_ptr<Model> (*open)(const Checkpoint& checkpoint) = nullptr;
  // By the metadata of one graph, in a folder that another tool wrote. Null if no tool writes one.
  bool (*is_export)(const Metadata& metadata) = nullptr;
  // The keys of that metadata whose lists of numbers another tool may give in another order.
  std::vector<std::string_view> unordered_metadata;
  Publication published;

  // For a checkpoint in a form that has no tokenizer: the hub id of a model whose small files supply it, or nothing.
  std::string (*usual_base)(const Checkpoint& checkpoint) = nullptr;
  // A hub id, if the vocoder is a checkpoint of its own.
  std::string_view usual_vocoder;
  // As `architectures`, for such vocoders.
  std::vector<std::string_view> vocoder_architectures;
  // The one that its loop names in SynthesizerLimits::voices, so that it can be fetched with no model loaded.
  std::optional<VoiceLibrary> voice_library;
  // Whether one of its layouts has a graph that samples `normal` noise, which Bundle::load turns into an input.
  bool samples_noise = false;
  // For a family with graphs that its task does not reach: runs each of its graphs, on what follows from a recording.
  void (*exercise)(const GraphSource& graphs, const fs::path& recording, Monitor& monitor) = nullptr;
  // For a family whose int8 and int4 tuned builds also keep what their graphs compute from the built-in sample.
  // Gives those files, by name.
  std::map<std::string, std::string> (*precompute)(const GraphSource& graphs, std::span<const float> sample,
                                                   Monitor& monitor) = nullptr;
  // For a family that speaks. It may leave out those that do not have `language`, a code, unless that is empty.
  std::vector<ListedVoice> (*list_voices)(std::string_view language, const SmallFiles& files) = nullptr;
  // The options that only this family has. Its loop reads their values from its task's options, under `family`.
  const OptionRows* options = nullptr;
};

}  // namespace voxport
