#include "base/version.h"

namespace voxport {

std::string_view version() { return VOXPORT_VERSION; }

}  // namespace voxport
