// What each type of operation in an ML Program computes, in our operations.
#pragma once

#include "formats/coreml/arguments.h"

namespace voxport::coreml {

using Reader = Value (*)(Arguments&);

// Throws for a type that we never write.
Reader reader_of(const std::string& type);

}  // namespace voxport::coreml
