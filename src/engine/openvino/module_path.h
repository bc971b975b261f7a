// Where the build put the module that links OpenVINO. It is apart so that checkouts share the rest in a compiler cache.
#pragma once

namespace voxport::openvino {

// Empty if this program was built without OpenVINO.
const char* built_module_path();

}  // namespace voxport::openvino
