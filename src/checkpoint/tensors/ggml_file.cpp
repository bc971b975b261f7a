#include "checkpoint/tensors/ggml_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/half.h"
#include "base/utf8.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

constexpr uint32_t kMaxGgmlRank = 4;
// Whisper has 50,257 text tokens, and its largest size is 51,866.
constexpr uint32_t kMaxGgmlSize = 1'000'000;

float half_at(const uint8_t* bytes) {
  return static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bytes[0] + (bytes[1] * 256))));
}

void decode_block(const GgmlType& type, const uint8_t* block, std::span<float> values) {
  const float scale = half_at(block);
  const uint8_t* steps = block + (type.has_minimum ? 4 : 2);
  if (type.bits == 8) {
    for (int i = 0; i < kGgmlBlock; ++i) values[i] = static_cast<float>(static_cast<int8_t>(steps[i])) * scale;
    return;
  }
  uint32_t highest_bits = 0;
  if (type.bits == 5) {
    std::memcpy(&highest_bits, steps, sizeof highest_bits);
    steps += sizeof highest_bits;
  }
  const float minimum = type.has_minimum ? half_at(block + 2) : 0;
  const int zero_point = type.has_minimum ? 0 : 1 << (type.bits - 1);
  for (int i = 0; i < kGgmlBlock; ++i) {
    const int low = i < kGgmlBlock / 2 ? steps[i] % 16 : steps[i - (kGgmlBlock / 2)] / 16;
    const int step = low + (static_cast<int>((highest_bits >> i) & 1U) * 16);
    values[i] = (static_cast<float>(step - zero_point) * scale) + minimum;
  }
}

const GgmlType& ggml_type_with(int32_t GgmlType::* field, int32_t number) {
  const auto* type = std::ranges::find(kGgmlTypes, number, field);
  if (type != kGgmlTypes.end()) return *type;
  // Both lists of numbers have these in the same places.
  constexpr int32_t kFirstKQuant = 10;
  const bool is_k_quant = number >= kFirstKQuant && number < kFirstKQuant + 5;
  std::vector<std::string_view> names(kGgmlTypes.size());
  std::ranges::transform(kGgmlTypes, names.begin(), &GgmlType::name);
  fail("its weights are of ggml's type {}, and this release reads {}; use another of the model's files",
       is_k_quant ? fmt("q{}_k", number - kFirstKQuant + 2) : fmt("number {}", number), join(names));
}

StoredTensor read_ggml_values(FieldReader& fields, const GgmlType& type, const Sizes& sizes) {
  if (!type.is_quantized()) {
    const DType dtype = type.bits == 16 ? DType::f16 : DType::f32;
    return locate_tensor(TensorLayout::row_major(dtype, sizes),
                         Storage::of(fields.bytes(element_count(sizes) * size_of(dtype))));
  }
  require(sizes.size() > 1 && sizes.back() % kGgmlBlock == 0, "the shape {} is not made of blocks; the file is corrupt",
          to_string(sizes));
  const auto decode = [type](const Bytes& bytes, int64_t row, std::span<float> values) {
    const int64_t blocks = std::ssize(values) / kGgmlBlock;
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data()) + (row * blocks * type.block_bytes());
    for (int64_t i = 0; i < blocks; ++i)
      decode_block(type, first + (i * type.block_bytes()), values.subspan(i * kGgmlBlock, kGgmlBlock));
  };
  return encoded_tensor(type.name, sizes, fields.bytes(element_count(sizes) / kGgmlBlock * type.block_bytes()), decode);
}

void add_ggml_tensor(FieldReader& fields, StoredTensors& tensors) {
  const auto rank = fields.number<uint32_t>();
  const auto name_size = fields.number<uint32_t>();
  const auto type = fields.number<int32_t>();
  require(rank <= kMaxGgmlRank, "a tensor claims {} axes; the file is corrupt", rank);
  require(tensors.size() < kMaxTensors, "it has more tensors than the limit of {}", kMaxTensors);
  Sizes sizes(rank);
  for (uint32_t axis = rank; axis-- > 0;) sizes[axis] = fields.number<uint32_t>();
  const std::string name = repair_utf8(fields.bytes(name_size).view().substr(0, 200));
  const StoredTensor tensor = with_context("tensor " + name, [&] {
    return read_ggml_values(fields, ggml_type_with(&GgmlType::tensor_number, type), sizes);
  });
  require(tensors.emplace(name, tensor).second, "it has tensor {} twice; the file is corrupt", name);
}

}  // namespace

TableFile read_ggml_file(const Bytes& file) {
  FieldReader fields(file);
  fields.bytes(kGgmlSignature.size());
  nlohmann::ordered_json settings;
  for (const std::string_view name : kGgmlSizes) settings[name] = fields.number<uint32_t>();
  const auto file_type = fields.number<int32_t>();
  const int64_t bands = fields.number<uint32_t>();
  const int64_t bins = fields.number<uint32_t>();
  // Language models and voice detectors have the same signature.
  const bool is_whisper =
      settings["n_mels"] == bands && settings["n_audio_state"] == settings["n_text_state"] &&
      std::ranges::all_of(settings, [](const auto& size) { return size > 0 && size <= kMaxGgmlSize; });
  require(is_whisper, "it is a ggml file of some other model than Whisper; use the checkpoint that it was made from");
  const GgmlType& type = ggml_type_with(&GgmlType::file_number, file_type % 1000);
  require(!type.is_quantized() || file_type == kGgmlBlockVersion + type.file_number,
          "its {} weights are in a layout that whisper.cpp gave up in May 2023; download or quantize it again",
          type.name);

  StoredTensors tensors;
  tensors.emplace(kGgmlFilters, read_ggml_values(fields, kGgmlTypes[0], {bands, bins}));
  const auto count = fields.number<uint32_t>();
  require(count <= kMaxGgmlSize, "it claims {} tokens, more than the limit of {}", count, kMaxGgmlSize);
  std::vector<std::string> tokens;
  while (tokens.size() < count) tokens.emplace_back(fields.bytes(fields.number<uint32_t>()).view());
  settings["tokens"] = std::move(tokens);
  require(!fields.at_end(),
          "it has no tensors: it is truncated, or one of the empty files that whisper.cpp tests with");
  while (!fields.at_end()) add_ggml_tensor(fields, tensors);
  return {std::move(tensors), Config(std::move(settings), "the ggml file")};
}

}  // namespace voxport
