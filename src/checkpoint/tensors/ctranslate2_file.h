// CTranslate2's model.bin: a version, the name and revision of an architecture, its tensors, and aliases of tensors.
#pragma once

#include <array>

#include "checkpoint/tensors/table_file.h"

namespace voxport {

constexpr uint32_t kCTranslate2Version = 6;
// In the order of the file's numbers for them.
constexpr std::array kCTranslate2Types = {DType::f32, DType::i8, DType::i16, DType::i32, DType::f16, DType::bf16};
// After the name of an integer weight: what its values were multiplied by, for each row or for all.
constexpr std::string_view kCTranslate2ScaleSuffix = "_scale";

bool is_ctranslate2_file(const Bytes& file);

// The settings are `architecture`, `revision` and `aliases`. An alias is among the tensors too, and a scale is not.
TableFile read_ctranslate2_file(const Bytes& file);

}  // namespace voxport
