// How the runtimes that the families' layouts are for open those files.
#pragma once

#include <string_view>
#include <vector>

namespace voxport {

// Python expressions, of which the first whose files are all there applies. {NAME} stands for the path of the graph or
// file whose name ends so. There are also {folder}; {quantization}, which is None for fp32; and {model_type}, from
// config.json. Empty if no runtime opens the layout in one call.
std::vector<std::string_view> client_loaders(std::string_view family, std::string_view layout);

// False for a layout that is only part of a model, which voxport cannot run.
bool is_whole_model(std::string_view layout);

}  // namespace voxport
