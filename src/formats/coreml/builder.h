// Adds operations to an ML Program: names them, turns their settings into constants, and shares those that are alike.
#pragma once

#include "formats/coreml/program.h"
#include "graph/graph.h"

namespace voxport::coreml {

// Core ML has no 64-bit integers.
constexpr DType narrowed(DType dtype) { return dtype == DType::i64 ? DType::i32 : dtype; }

class Builder {
 public:
  using Parameters = decltype(Operation::parameters);

  // Takes the graph's metadata and the names and types of its ports.
  explicit Builder(const Graph& graph);

  // The operations that follow are named after it.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  // Each returns the name of the result, which has the type of `like`.
  std::string operation(std::string type, Parameters parameters, const Value& like,
                        const std::vector<Value>& unread = {});
  std::string weight(std::string type, std::map<std::string, Literal> attributes, const Value& like);

  // These return the name of a "const".
  std::string constant(const Value& value);
  std::string text(std::string_view value);
  std::string integer(int64_t value) { return constant(scalar(static_cast<double>(value), DType::i32)); }
  std::string integers(const Sizes& values) { return constant(voxport::constant(Tensor::of(values))); }
  // `sizes` is empty for a single one.
  std::string flags(bool value, const Sizes& sizes = {});

  // `results` are the names that the graph's outputs have had so far.
  Program finish(const std::vector<std::string>& results);

 private:
  std::string unique(const std::string& wanted);
  // Unless `likeness` is empty, an earlier operation that has the same stands in for this one.
  std::string add(Operation operation, const std::string& likeness);

  Program program_;
  std::string scope_ = "input";
  std::map<std::string, int> name_counts_;
  std::map<std::string, std::string> shared_;
};

}  // namespace voxport::coreml
