// whisper.cpp's file: a signature, ten sizes and a type, the mel filters, the text tokens, and then tensors to its end.
#pragma once

#include <array>

#include "checkpoint/tensors/table_file.h"

namespace voxport {

constexpr std::string_view kGgmlSignature = "lmgg";
constexpr std::array<std::string_view, 10> kGgmlSizes = {
    "n_vocab",    "n_audio_ctx",  "n_audio_state", "n_audio_head", "n_audio_layer",
    "n_text_ctx", "n_text_state", "n_text_head",   "n_text_layer", "n_mels"};
// The file has no name for them.
constexpr std::string_view kGgmlFilters = "mel_filters";

// A quantized row is a run of blocks. A block has an f16 scale; in some types an f16 minimum; with 5 bits, the highest
// bit of each weight; and then the weights. Below 8 bits, byte i holds weights i and i + 16.
constexpr int64_t kGgmlBlock = 32;
// A quantized file adds this to its type: a thousand times the version of the blocks' layout.
constexpr int32_t kGgmlBlockVersion = 2000;

struct GgmlType {
  std::string_view name;
  // The numbers for a tensor of this type, and for a file whose matrices have it.
  int32_t tensor_number;
  int32_t file_number;
  int bits;
  bool has_minimum = false;

  constexpr bool is_quantized() const { return bits < 16; }
  constexpr int64_t block_bytes() const { return (has_minimum ? 4 : 2) + (kGgmlBlock * bits / 8); }
};
constexpr auto kGgmlTypes = std::to_array<GgmlType>({{"f32", 0, 0, 32},
                                                     {"f16", 1, 1, 16},
                                                     {"q8_0", 8, 7, 8},
                                                     {"q5_0", 6, 8, 5},
                                                     {"q5_1", 7, 9, 5, /*has_minimum=*/true},
                                                     {"q4_0", 2, 2, 4},
                                                     {"q4_1", 3, 3, 4, /*has_minimum=*/true}});

// The settings are kGgmlSizes and `tokens`: the bytes of each, which need not be UTF-8. Axes come outermost first,
// which is the reverse of the file's order.
TableFile read_ggml_file(const Bytes& file);

}  // namespace voxport
