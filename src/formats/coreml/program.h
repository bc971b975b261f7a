// An ML Program in plain structs, and its encoding. Only encode.cpp and decode.cpp see Protocol Buffers.
#pragma once

#include <map>
#include <optional>

#include "formats/coreml/weight_file.h"

namespace voxport::coreml {

// iOS 17 and macOS 14.
constexpr int kSpecificationVersion = 8;
constexpr std::string_view kOpset = "CoreML7";
constexpr int kMaxRank = 5;
// The order of an LSTM's gates.
constexpr std::string_view kGates = "ifoc";

// Text, or a lazy constant.
using Literal = std::variant<std::string, Value>;

struct Variable {
  std::string name;
  // None for text.
  std::optional<DType> dtype;
  Sizes sizes;

  bool operator==(const Variable& other) const = default;
  // As in "f32 [1, 640]".
  std::string type_text() const;
};

struct Operation {
  std::string type;
  // The names of the variables that each parameter is bound to.
  std::map<std::string, std::vector<std::string>> parameters;
  // What "const" and the "constexpr_" operations take in place of parameters.
  std::map<std::string, Literal> attributes;
  Variable result;
  // An LSTM also gives its last states, which nothing may read.
  std::vector<Variable> unread_results;
};

struct Program {
  std::vector<Variable> inputs;
  std::vector<Variable> outputs;
  // Each after those whose results it reads.
  std::vector<Operation> operations;
  std::map<std::string, std::string> metadata;
};

// The three numbers and the name by which Core ML knows an element type. A number is 0 where the type is not allowed.
struct ElementType {
  DType dtype;
  std::string_view name;
  int in_program;
  int in_description;
  uint32_t in_weight_file;
};
std::span<const ElementType> element_types();
// Throws if Core ML lacks the type.
const ElementType& element_type(DType dtype);
constexpr int kTextType = 2;

// A variable of the literal's type.
Variable variable_for(std::string name, const Literal& literal);
// `wanted` itself, if it is an identifier and not reserved.
std::string legal_name(std::string_view wanted);

// The content of model.mlmodel. Large constants are added to `weights`.
std::string encode(const Program& program, WeightWriter& weights);
// Throws on anything that a Program cannot hold, and on a description that disagrees with the function.
Program decode(std::string_view bytes, const WeightReader& weights);

}  // namespace voxport::coreml
