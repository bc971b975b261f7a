#include "formats/coreml/arguments.h"

#include <algorithm>

#include "graph/ops.h"

namespace voxport::coreml {
namespace {

// In iOS 17 these take attributes, and all others parameters.
bool makes_constant(const Operation& operation) { return operation.type.starts_with("const"); }

const Value& as_tensor(const Literal& literal, const std::string& key) {
  require(std::holds_alternative<Value>(literal), "{} must be a tensor, not text", key);
  return std::get<Value>(literal);
}

}  // namespace

std::vector<const Literal*> Arguments::bound(const std::string& key) {
  used_.insert(key);
  if (makes_constant(operation_)) {
    require(operation_.attributes.contains(key), "it lacks the attribute {}", key);
    return {&operation_.attributes.at(key)};
  }
  require(operation_.parameters.contains(key), "it lacks the parameter {}", key);
  std::vector<const Literal*> literals;
  for (const std::string& name : operation_.parameters.at(key)) {
    require(scope_.contains(name), "{} reads {}, which is not defined before it", key, name);
    literals.push_back(&scope_.at(name));
  }
  return literals;
}

const Literal& Arguments::literal(const std::string& key) {
  const std::vector<const Literal*> literals = bound(key);
  require(literals.size() == 1, "{} takes one value, not {}", key, literals.size());
  return *literals[0];
}

Value Arguments::operand(const Value& value) {
  require(value.dtype() != DType::i8, "i8 is only for quantized weights");
  if (!is_float(value.dtype())) return value;
  require(float_type_.value_or(value.dtype()) == value.dtype(), "its operands mix f16 and f32");
  float_type_ = value.dtype();
  return cast(value, DType::f32);
}

Value Arguments::stored(const std::string& key) { return as_tensor(literal(key), key); }

std::vector<Value> Arguments::tensors(const std::string& key) {
  std::vector<Value> values;
  for (const Literal* each : bound(key)) values.push_back(operand(as_tensor(*each, key)));
  return values;
}

Value Arguments::floats(const std::string& key) {
  Value value = tensor(key);
  require(is_float(value.dtype()), "{} must hold floats, not {}", key, name_of(value.dtype()));
  return value;
}

Value Arguments::weight(const std::string& key) {
  Value value = floats(key);
  require(is_constant(value), "{} must be a constant", key);
  return value;
}

Tensor Arguments::setting(const std::string& key, DType dtype, int rank) {
  const Value value = tensor(key);
  if (!is_constant(value) || value.dtype() != dtype || value.rank() != rank) {
    fail("{} must be a constant {} of {}; found {}", key, rank == 0 ? "scalar" : "list", name_of(dtype),
         value.describe());
  }
  return make_tensor(value);
}

float Arguments::number(const std::string& key) { return setting(key, DType::f32, 0).values<float>()[0]; }
int Arguments::integer(const std::string& key) { return setting(key, DType::i32, 0).values<int32_t>()[0]; }

Sizes Arguments::integers(const std::string& key) {
  const Tensor list = setting(key, DType::i32, 1);
  require(list.count() <= int64_t{2} * kMaxRank, "{} has too many entries: {}", key, list.count());
  return {list.values<int32_t>().begin(), list.values<int32_t>().end()};
}

Sizes Arguments::integers(const std::string& key, int64_t count, int64_t lowest) {
  Sizes list = integers(key);
  if (std::ssize(list) != count || std::ranges::min(list) < lowest) {
    fail("{} must have {} entries of at least {}; found {}", key, count, lowest, to_string(list));
  }
  return list;
}

std::string Arguments::text(const std::string& key) {
  const auto* found = std::get_if<std::string>(&literal(key));
  if (found == nullptr) fail("{} must be text", key);
  return *found;
}

void Arguments::expect(const std::string& key, std::string_view wanted) {
  require(text(key) == wanted, "only '{}' is supported for {}; found '{}'", wanted, key, text(key));
}

void Arguments::expect_integer(const std::string& key, int wanted) {
  require(integer(key) == wanted, "only {} is supported for {}; found {}", wanted, key, integer(key));
}

void Arguments::expect_flags(const std::string& key, bool wanted, const Sizes& sizes) {
  const Tensor flags = setting(key, DType::boolean, static_cast<int>(sizes.size()));
  require(flags.sizes() == sizes && std::ranges::count(flags.values<bool>(), !wanted) == 0,
          "only {}, in the shape {}, is supported for {}", wanted, to_string(sizes), key);
}

void Arguments::require_all_used() const {
  for (const auto& [key, names] : operation_.parameters) {
    require(!makes_constant(operation_) && used_.contains(key), "it has no parameter named {}", key);
  }
  for (const auto& [key, value] : operation_.attributes) {
    require(makes_constant(operation_) && used_.contains(key), "it has no attribute named {}", key);
  }
}

Value Arguments::rounded(const Value& result) const {
  return float_type_ == DType::f16 && result.dtype() == DType::f32 ? cast(result, DType::f16) : result;
}

}  // namespace voxport::coreml
