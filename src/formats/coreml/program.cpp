#include "formats/coreml/program.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"

namespace voxport::coreml {
namespace {

constexpr std::array<ElementType, 5> kElementTypes = {{{DType::f32, "fp32", 11, 65568, 2},
                                                       {DType::f16, "fp16", 10, 65552, 1},
                                                       {DType::i32, "int32", 23, 131104, 0},
                                                       {DType::i8, "int8", 21, 0, 4},
                                                       {DType::boolean, "bool", 1, 0, 0}}};

constexpr std::array<std::string_view, 24> kReservedNames = {
    "any",  "bf16", "bool",    "dict",  "false",  "fp16",   "fp32", "fp64",  "func",   "int16",  "int32",  "int64",
    "int8", "list", "program", "state", "string", "tensor", "true", "tuple", "uint16", "uint32", "uint64", "uint8"};

}  // namespace

std::string Variable::type_text() const { return dtype ? fmt("{} {}", name_of(*dtype), to_string(sizes)) : "text"; }

std::span<const ElementType> element_types() { return kElementTypes; }

const ElementType& element_type(DType dtype) {
  const auto* found = std::ranges::find(kElementTypes, dtype, &ElementType::dtype);
  require(found != kElementTypes.end(), "Core ML has no tensors of {}", name_of(dtype));
  return *found;
}

Variable variable_for(std::string name, const Literal& literal) {
  const auto* value = std::get_if<Value>(&literal);
  if (value == nullptr) return {std::move(name)};
  return {std::move(name), value->dtype(), fixed_sizes(value->shape())};
}

std::string legal_name(std::string_view wanted) {
  std::string name(wanted);
  std::ranges::replace_if(name, [](char c) { return !is_ascii_letter_or_digit(c); }, '_');
  const bool reserved = std::ranges::find(kReservedNames, name) != kReservedNames.end();
  return name.empty() || (!is_ascii_letter(name[0]) && name[0] != '_') || reserved ? "v_" + name : name;
}

}  // namespace voxport::coreml
