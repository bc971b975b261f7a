// Makes an ONNX graph that samples noise repeatable.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// The same self-contained model with one more input, the last: f32 [n], of any length. The nodes that sampled normal
// noise read that instead, one after another, starting over at its end.
std::string with_noise_as_input(std::string_view onnx);

}  // namespace voxport
