#include "formats/tables/ggml.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/half.h"
#include "checkpoint/tensors/ggml_file.h"
#include "formats/tables/table_output.h"

namespace voxport {
namespace {

constexpr std::array kGgmlPrecisions = {Precision::fp32, Precision::fp16, Precision::int8, Precision::int5,
                                        Precision::int4};

const GgmlType& ggml_type_of(Precision precision) {
  constexpr std::array<std::string_view, kGgmlPrecisions.size()> kNames = {"f32", "f16", "q8_0", "q5_0", "q4_0"};
  const std::string_view name = kNames.at(std::ranges::find(kGgmlPrecisions, precision) - kGgmlPrecisions.begin());
  return *std::ranges::find(kGgmlTypes, name, &GgmlType::name);
}

// With 8 bits the steps are symmetric. With fewer, the weight of the largest magnitude takes the lowest step, which has
// no positive twin.
void encode_block(std::span<const float> weights, int bits, char* block) {
  const auto zero_point = static_cast<float>(1 << (bits - 1));
  const float largest = largest_weight(weights);
  const float extreme = *std::ranges::find(weights, largest, [](float weight) { return std::fabs(weight); });
  const float scale = bits == 8 ? largest / (zero_point - 1) : extreme / -zero_point;
  const float inverse = std::isnormal(scale) ? 1 / scale : 0;
  const Float16 stored_scale(scale);
  std::memcpy(block, &stored_scale, sizeof stored_scale);
  block += sizeof stored_scale;
  if (bits == 8) {
    for (const float weight : weights) *block++ = static_cast<char>(std::lround(weight * inverse));
    return;
  }
  std::array<uint32_t, kGgmlBlock> steps{};
  uint32_t highest_bits = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i] = static_cast<uint32_t>(std::min((weights[i] * inverse) + (zero_point + 0.5F), (2 * zero_point) - 1));
    highest_bits |= (steps[i] / 16) << i;
  }
  if (bits == 5) {
    std::memcpy(block, &highest_bits, sizeof highest_bits);
    block += sizeof highest_bits;
  }
  for (size_t i = 0; i < steps.size() / 2; ++i)
    block[i] = static_cast<char>((steps[i] % 16) + (steps[i + (steps.size() / 2)] % 16 * 16));
}

void write_ggml_tensor(TableOutput& output, const TableTensor& tensor, Precision precision) {
  const GgmlType& type = ggml_type_of(std::min(precision, tensor.lowest));
  const Sizes sizes = fixed_sizes(tensor.values.shape());
  output.number<int32_t>(std::ssize(sizes));
  output.number<int32_t>(std::ssize(tensor.name));
  output.number<int32_t>(type.tensor_number);
  for (const int64_t size : std::views::reverse(sizes)) output.number<int32_t>(size);
  output.bytes(tensor.name);
  if (!type.is_quantized()) {
    output.values(tensor, type.bits == 16 ? DType::f16 : DType::f32);
    return;
  }
  require(sizes.size() == 2 && sizes[1] % kGgmlBlock == 0,
          "{} has the shape {}, and {} needs rows of a multiple of {} weights; use fp16", tensor.name, to_string(sizes),
          type.name, kGgmlBlock);
  output.encoded_rows(tensor, sizes[1] / kGgmlBlock * type.block_bytes(), [&](std::span<const float> row, char* bytes) {
    for (size_t start = 0; start < row.size(); start += kGgmlBlock, bytes += type.block_bytes())
      encode_block(row.subspan(start, kGgmlBlock), type.bits, bytes);
  });
}

std::string write_ggml(const TensorTable& table, const fs::path& folder, const WriteOptions& options,
                       Monitor& monitor) {
  const GgmlType& type = ggml_type_of(options.precision);
  // whisper.cpp finds an encoder for Core ML by this name, and overlooks only a quantized type in it.
  std::string file = table.name + (options.precision == Precision::fp16 ? ".bin" : fmt("-{}.bin", type.name));
  if (options.precision == Precision::fp32)
    monitor.note(fmt("whisper.cpp may abort on a file in fp32, such as {}; fp16 is its usual type.", file));
  TableOutput output(folder / file, table, monitor);
  output.bytes(kGgmlSignature);
  for (const int64_t size : table.header) output.number<int32_t>(size);
  output.number<int32_t>(type.file_number + (type.is_quantized() ? kGgmlBlockVersion : 0));

  const TableTensor& filters = table.tensors.at(0);
  for (const int64_t size : fixed_sizes(filters.values.shape())) output.number<int32_t>(size);
  output.values(filters, DType::f32);
  output.number<int32_t>(std::ssize(table.tokens));
  for (const std::string& token : table.tokens) {
    output.number<int32_t>(std::ssize(token));
    output.bytes(token);
  }
  for (const TableTensor& tensor : std::span(table.tensors).subspan(1))
    write_ggml_tensor(output, tensor, options.precision);
  output.finish();
  return file;
}

}  // namespace

Format ggml_format() {
  return {.name = "ggml",
          .title = "ggml",
          .precisions = {kGgmlPrecisions.begin(), kGgmlPrecisions.end()},
          .check_options = [](const WriteOptions& options) { check_table_options(options, "ggml"); },
          .write_table = write_ggml,
          .usual = Precision::fp16};
}

}  // namespace voxport
