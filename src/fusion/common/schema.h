// The inputs and attributes of a tuned operator. Its rule and its kernel both refer to them by name.
#pragma once

#include <optional>
#include <string_view>

#include "graph/value.h"

namespace voxport::fusion {

constexpr const char* kDomain = "voxport";

struct Schema {
  struct Input {
    std::string_view name;
    std::optional<DType> dtype;  // None allows any, and the kernel checks it.
    bool required;
  };
  struct Attribute {
    enum class Type : uint8_t { integer, real, list };

    const char* name;
    Type type;
    // Of an integer, or of each one in a list.
    int64_t least = 0;
    int64_t most = INT32_MAX;
    size_t length = 0;  // Of a list.
  };
  using NamedValues = std::vector<std::pair<std::string_view, Value>>;

  // Throws if there is no such input.
  size_t position(std::string_view input) const;
  // Throws unless these are the operator's attributes, each of its type and in its range.
  void check(const op::Foreign::Attributes& values) const;
  // The operator as a value of a graph. An optional input may be missing, or have no value.
  Value node(const NamedValues& operands, op::Foreign::Attributes values, Shape shape, std::string scope = {}) const;

  const char* name;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  DType output = DType::f32;
};

inline Schema::Input required_input(std::string_view name, std::optional<DType> dtype = DType::f32) {
  return {name, dtype, true};
}
inline Schema::Input optional_input(std::string_view name, DType dtype = DType::f32) { return {name, dtype, false}; }

inline Schema::Attribute integer_attribute(const char* name, int64_t least, int64_t most = INT32_MAX) {
  return {name, Schema::Attribute::Type::integer, least, most};
}
inline Schema::Attribute flag_attribute(const char* name) { return integer_attribute(name, 0, 1); }
// One of an enumeration's values, up to `last`.
template <class Enum>
Schema::Attribute enum_attribute(const char* name, Enum last) {
  return integer_attribute(name, 0, static_cast<int64_t>(last));
}
inline Schema::Attribute real_attribute(const char* name) { return {name, Schema::Attribute::Type::real}; }
inline Schema::Attribute list_attribute(const char* name, size_t length) {
  return {.name = name, .type = Schema::Attribute::Type::list, .length = length};
}

// The attributes of one node, which have passed its schema's check.
class Attributes {
 public:
  Attributes(const Schema& schema, op::Foreign::Attributes values);

  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(integer(name));
  }
  float real(std::string_view name) const;
  const Sizes& list(std::string_view name) const;

 private:
  op::Foreign::Attributes values_;
};

}  // namespace voxport::fusion
