// How a model's weights are stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

// From the most exact to the least.
enum class Precision : uint8_t {
  fp32,
  fp16,   // Stored weights only; arithmetic stays fp32.
  uint8,  // Unsigned weights with one scale and zero point for each tensor: the usual dynamic recipe.
  int8,   // Signed weights of 7 bits with a scale for each output channel. In OpenVINO, 8 bits and a zero point.
  int5,   // Only in a table of tensors: signed weights with a scale for each group of inputs.
  int4,   // Unsigned weights with a scale and a zero point for each group of inputs of an output channel.
};

std::string_view name_of(Precision precision);
// From the most exact to the least.
std::vector<std::string_view> precision_names();
// Those of them that a graph can have.
std::vector<std::string_view> graph_precision_names();
// As in "fp32, int8".
std::string precision_list(const std::vector<Precision>& precisions);
std::optional<Precision> find_precision(std::string_view name);
// Throws a usage error that lists `names`, unless it is one of them.
Precision parse_precision(std::string_view name, const std::vector<std::string_view>& names = graph_precision_names());

// What a layer declares about being quantized.
struct Tolerance {
  Precision lowest = Precision::int4;
  // Some input frames are far larger than the rest, so the frames cannot share one scale.
  bool outliers = false;
  // Weight-only quantization: int8 weights have all 8 bits, and are widened to floats before they multiply. A file
  // holds a convolution's or an LSTM's weights as integers only in this form.
  bool widened = false;
  // Its inputs fit f16, and once they are rotated a frame's can share one scale. A tuned build is faster for it.
  bool rotatable = false;
};

constexpr Tolerance kExact{.lowest = Precision::fp32};

}  // namespace voxport
