// Where a family's loop gets its graphs and files, whoever wrote them and in whatever format.
#pragma once

#include <map>
#include <string>

#include "checkpoint/config/config.h"
#include "engine/engine.h"

namespace voxport {

// A graph's metadata. The accessors fail by naming the key.
class Metadata {
 public:
  explicit Metadata(std::map<std::string, std::string> entries) : entries_(std::move(entries)) {}

  bool has(const std::string& key) const { return entries_.contains(key); }
  const std::string& text(const std::string& key) const;
  std::string text_or(const std::string& key, std::string_view fallback) const;
  // From `lowest` to `highest`.
  int64_t integer(const std::string& key, int64_t lowest = 0, int64_t highest = 1 << 24) const;
  int64_t integer_or(const std::string& key, int64_t fallback) const { return has(key) ? integer(key) : fallback; }
  // Separated by commas; none if the key is absent.
  std::vector<int64_t> integers(const std::string& key, int64_t highest) const;
  std::vector<float> numbers(const std::string& key) const;

 private:
  std::map<std::string, std::string> entries_;
};

// Graphs and files go by how their names end, since some runtimes put the model's name first.
class GraphSource : public std::enable_shared_from_this<GraphSource> {
 public:
  GraphSource() = default;
  GraphSource(const GraphSource&) = delete;
  GraphSource& operator=(const GraphSource&) = delete;
  virtual ~GraphSource() = default;

  virtual bool has_graph(std::string_view ending) const = 0;
  virtual std::unique_ptr<Session> load(std::string_view ending) const = 0;
  virtual bool has_file(std::string_view ending) const = 0;
  virtual Bytes file(std::string_view ending) const = 0;
  // A JSON file, parsed; absent if there is no such file.
  Config config(std::string_view ending) const;
  // For a loop that loads its makers' own graph in its own way: that file. Throws unless `is_published`.
  virtual fs::path published_file() const;
  virtual bool is_published() const { return false; }
  // Of the weights; empty if it is not known.
  virtual std::string license() const { return {}; }
  // For the graphs that a loop builds itself.
  virtual const Engine& engine() const = 0;
  // Whether a row's result can depend on the rest of its batch, as when they are all quantized with one scale.
  virtual bool mixes_rows() const { return false; }
  // Whether it can in a batch of unequal lengths.
  virtual bool feels_padding() const { return mixes_rows(); }

  // For a loop that loads some graphs only when it needs them. A source that is not shared must outlive that loop.
  std::shared_ptr<const GraphSource> kept() const { return {weak_from_this().lock(), this}; }
};

// Throws unless a bundle's token list is as long as its graphs say.
void check_token_count(int64_t listed, int64_t in_graph);

}  // namespace voxport
