// What a layout's fp32 graphs take and give on real speech. The family's own loop makes the inputs, so no family has
// to describe them a second time.
#pragma once

#include "models/family.h"

namespace voxport {

struct Call {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

// One call of each graph, by its name, with every compound operation spelled out. Files are made in `scratch`.
std::map<std::string, Call> reference_calls(const Layout& layout, std::string_view family, const fs::path& scratch,
                                            const Engine& engine, Monitor& monitor);

}  // namespace voxport
