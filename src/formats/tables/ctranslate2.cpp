#include "formats/tables/ctranslate2.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "checkpoint/tensors/ctranslate2_file.h"
#include "formats/tables/table_output.h"
#include "kernels/rounding.h"

namespace voxport {
namespace {

void write_name(TableOutput& output, const std::string& name) {
  output.number<uint16_t>(std::ssize(name) + 1);
  output.bytes({name.c_str(), name.size() + 1});
}

void write_variable_header(TableOutput& output, const std::string& name, DType dtype, const Sizes& sizes) {
  write_name(output, name);
  output.number<uint8_t>(std::ssize(sizes));
  for (const int64_t size : sizes) output.number<uint32_t>(size);
  output.number<uint8_t>(std::ranges::find(kCTranslate2Types, dtype) - kCTranslate2Types.begin());
  output.number<uint32_t>(element_count(sizes) * static_cast<int64_t>(size_of(dtype)));
}

// Returns what the row was multiplied by.
float quantize_row(std::span<const float> row, int8_t* steps) {
  constexpr float kLargestStep = 127;
  const float largest = largest_weight(row);
  const float scale =
      largest == 0 ? 1 : kLargestStep / std::max(largest, kLargestStep / std::numeric_limits<float>::max());
  kernels::round_to_int8(row, scale, steps);
  return scale;
}

void write_int8_variable(TableOutput& output, const TableTensor& tensor) {
  const Sizes sizes = fixed_sizes(tensor.values.shape());
  std::vector<float> scales;
  write_variable_header(output, tensor.name, DType::i8, sizes);
  output.encoded_rows(tensor, element_count(sizes) / sizes.at(0), [&](std::span<const float> row, char* bytes) {
    scales.push_back(quantize_row(row, reinterpret_cast<int8_t*>(bytes)));
  });
  write_variable_header(output, fmt("{}{}", tensor.name, kCTranslate2ScaleSuffix), DType::f32, {sizes[0]});
  output.bytes(Tensor::of(scales).bytes());
}

std::string write_ctranslate2(const TensorTable& table, const fs::path& folder, const WriteOptions& options,
                              Monitor& monitor) {
  std::map<std::string, const TableTensor*> by_name;
  for (const TableTensor& tensor : table.tensors) by_name[tensor.name] = &tensor;
  // A tensor under several names is stored under the first.
  std::map<Value, std::string> stored;
  std::map<std::string, std::string> aliases;
  for (const auto& [name, tensor] : by_name) {
    if (const auto [first, is_new] = stored.emplace(tensor->values, name); !is_new) aliases[name] = first->second;
  }
  std::erase_if(by_name, [&](const auto& entry) { return aliases.contains(entry.first); });
  const auto is_int8 = [&](const TableTensor* tensor) {
    return options.precision == Precision::int8 && tensor->lowest >= Precision::int8;
  };

  std::string file = table.name + ".bin";
  TableOutput output(folder / file, table, monitor);
  output.number<uint32_t>(kCTranslate2Version);
  write_name(output, table.architecture);
  output.number<uint32_t>(table.header.at(0));
  output.number<uint32_t>(std::ssize(by_name) + std::ranges::count_if(std::views::values(by_name), is_int8));
  for (const auto& [name, tensor] : by_name) {
    if (is_int8(tensor)) {
      write_int8_variable(output, *tensor);
      continue;
    }
    // The runtime computes in the type of these, so beside int8 they are fp32, which every CPU has.
    const DType floats = options.precision == Precision::fp16 ? DType::f16 : DType::f32;
    const DType dtype = is_float(tensor->values.dtype()) ? floats : tensor->values.dtype();
    write_variable_header(output, name, dtype, fixed_sizes(tensor->values.shape()));
    output.values(*tensor, dtype);
  }
  output.number<uint32_t>(std::ssize(aliases));
  for (const auto& [alias, name] : aliases) {
    write_name(output, alias);
    write_name(output, name);
  }
  output.finish();
  return file;
}

}  // namespace

Format ctranslate2_format() {
  return {.name = "ctranslate2",
          .title = "CTranslate2",
          .precisions = {Precision::fp32, Precision::fp16, Precision::int8},
          .check_options = [](const WriteOptions& options) { check_table_options(options, "CTranslate2"); },
          .write_table = write_ctranslate2,
          .one_precision = true};
}

}  // namespace voxport
