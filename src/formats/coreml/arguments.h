// The parameters and attributes of one operation that is being read. None has a default, and none may be left over.
#pragma once

#include <set>

#include "formats/coreml/program.h"

namespace voxport::coreml {

// What each name defined so far stands for.
using Scope = std::map<std::string, Literal>;

class Arguments {
 public:
  Arguments(const Operation& operation, const Scope& scope) : operation_(operation), scope_(scope) {}

  // With its own type.
  Value stored(const std::string& key);
  // f16 comes widened to f32. All the floats of an operation must have one type.
  Value tensor(const std::string& key) { return operand(stored(key)); }
  std::vector<Value> tensors(const std::string& key);
  Value floats(const std::string& key);
  // Floats that must be constant.
  Value weight(const std::string& key);

  // Settings, which must be constant.
  float number(const std::string& key);
  int integer(const std::string& key);
  Sizes integers(const std::string& key);
  Sizes integers(const std::string& key, int64_t count, int64_t lowest);
  std::string text(const std::string& key);
  // These refuse every other value than the one that we write.
  void expect(const std::string& key, std::string_view wanted);
  void expect_integer(const std::string& key, int wanted);
  void expect_flags(const std::string& key, bool wanted, const Sizes& sizes = {});

  // A parameter, or an attribute if the operation makes a constant.
  const Literal& literal(const std::string& key);

  // The result in f16, if the operands were.
  Value rounded(const Value& result) const;
  void require_all_used() const;

 private:
  std::vector<const Literal*> bound(const std::string& key);
  Value operand(const Value& value);
  Tensor setting(const std::string& key, DType dtype, int rank);

  const Operation& operation_;
  const Scope& scope_;
  std::set<std::string> used_;
  std::optional<DType> float_type_;
};

}  // namespace voxport::coreml
