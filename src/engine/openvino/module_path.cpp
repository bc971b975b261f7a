#include "engine/openvino/module_path.h"

namespace voxport::openvino {

const char* built_module_path() { return VOXPORT_OPENVINO_MODULE; }

}  // namespace voxport::openvino
