#include "checkpoint/tensors/ctranslate2_file.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/lanes.h"
#include "base/utf8.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

struct Variable {
  DType dtype;
  Sizes sizes;
  Bytes bytes;
};

// The length counts a final zero.
std::string read_name(FieldReader& fields) {
  const Bytes text = fields.bytes(fields.number<uint16_t>());
  require(text.view().ends_with('\0'), "a name lacks its final zero; the file is corrupt");
  return repair_utf8(text.view().substr(0, text.size() - 1));
}

uint32_t read_count(FieldReader& fields) {
  const auto count = fields.number<uint32_t>();
  require(count <= kMaxTensors, "it claims {} tensors, more than the limit of {}", count, kMaxTensors);
  return count;
}

Variable read_variable(FieldReader& fields) {
  Sizes sizes(fields.number<uint8_t>());
  for (int64_t& size : sizes) size = fields.number<uint32_t>();
  const auto type = fields.number<uint8_t>();
  require(type < kCTranslate2Types.size(), "its type, number {}, is not one that this release knows", int{type});
  const DType dtype = kCTranslate2Types[type];
  const auto size = fields.number<uint32_t>();
  const uint64_t needed = element_count(sizes) * size_of(dtype);
  require(size == needed, "{} {} takes {} bytes, but it has {}; the file is corrupt", name_of(dtype), to_string(sizes),
          needed, size);
  return {dtype, sizes, fields.bytes(size)};
}

template <class Integer>
RowDecoder scaled_row_decoder(const Tensor& scales) {
  return [scales](const Bytes& bytes, int64_t row, std::span<float> values) {
    const auto width = static_cast<int64_t>(values.size());
    const Tensor steps =
        Tensor::view(dtype_of<Integer>(), {width}, bytes.slice(row * width * sizeof(Integer), width * sizeof(Integer)));
    const float step = 1 / scales.values<float>()[scales.count() == 1 ? 0 : row];
    transform_in_lanes(steps.values<Integer>().data(), values.data(), values.size(),
                       [step](Integer value) { return static_cast<float>(value) * step; });
  };
}

StoredTensor scaled_tensor(const Variable& weight, const Variable& scale) {
  require(weight.dtype == DType::i8 || weight.dtype == DType::i16,
          "it is quantized as {}, as AWQ does, and only int8 and int16 are supported; use the checkpoint that it was "
          "made from",
          name_of(weight.dtype));
  require(
      is_float(scale.dtype) && !weight.sizes.empty() && (scale.sizes.empty() || scale.sizes == Sizes{weight.sizes[0]}),
      "its scales are {} {}, which does not fit the shape {}", name_of(scale.dtype), to_string(scale.sizes),
      to_string(weight.sizes));
  const Tensor scales = Tensor::view(scale.dtype, scale.sizes, scale.bytes).to(DType::f32);
  require(std::ranges::all_of(scales.values<float>(), [](float value) { return value > 0 && std::isfinite(value); }),
          "one of its scales is not a positive number; the file is corrupt");
  if (weight.dtype == DType::i8)
    return encoded_tensor("int8", weight.sizes, weight.bytes, scaled_row_decoder<int8_t>(scales));
  return encoded_tensor("int16", weight.sizes, weight.bytes, scaled_row_decoder<int16_t>(scales));
}

StoredTensors tensors_of(const std::map<std::string, Variable>& variables) {
  StoredTensors tensors;
  for (const auto& [name, variable] : variables) {
    const std::string_view suffix = kCTranslate2ScaleSuffix;
    if (name.ends_with(suffix) && variables.contains(name.substr(0, name.size() - suffix.size()))) continue;
    const auto scale = variables.find(fmt("{}{}", name, suffix));
    tensors.emplace(name, with_context("tensor " + name, [&] {
                      if (scale != variables.end()) return scaled_tensor(variable, scale->second);
                      return locate_tensor(TensorLayout::row_major(variable.dtype, variable.sizes),
                                           Storage::of(variable.bytes));
                    }));
  }
  return tensors;
}

}  // namespace

bool is_ctranslate2_file(const Bytes& file) {
  // It has no signature, but its version is small, and every architecture's name ends alike.
  constexpr size_t kNameOffset = 6;
  if (file.size() < kNameOffset || file.read<uint32_t>(0) > UINT8_MAX) return false;
  return file.view().substr(kNameOffset, file.read<uint16_t>(4)).ends_with(std::string_view("Spec\0", 5));
}

TableFile read_ctranslate2_file(const Bytes& file) {
  FieldReader fields(file);
  const auto version = fields.number<uint32_t>();
  require(version == kCTranslate2Version,
          "it is a CTranslate2 file of version {}, and this release reads version {}; use the checkpoint that it was "
          "made from",
          version, kCTranslate2Version);
  nlohmann::ordered_json settings = {{"architecture", read_name(fields)}};
  settings["revision"] = fields.number<uint32_t>();

  std::map<std::string, Variable> variables;
  for (uint32_t left = read_count(fields); left > 0; --left) {
    const std::string name = read_name(fields);
    const bool is_new =
        variables.emplace(name, with_context("tensor " + name, [&] { return read_variable(fields); })).second;
    require(is_new, "it has tensor {} twice; the file is corrupt", name);
  }
  StoredTensors tensors = tensors_of(variables);
  std::map<std::string, std::string> aliases;
  for (uint32_t left = read_count(fields); left > 0; --left) {
    const std::string alias = read_name(fields);
    const std::string& name = aliases[alias] = read_name(fields);
    require(tensors.contains(name) && tensors.emplace(alias, tensors.at(name)).second,
            "{} cannot be another name for {}; the file is corrupt", alias, name);
  }
  require(fields.at_end(), "bytes follow its last tensor; the file is corrupt");
  settings["aliases"] = aliases;
  return {std::move(tensors), Config(std::move(settings), "the CTranslate2 file")};
}

}  // namespace voxport
