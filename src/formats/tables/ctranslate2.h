// Writes CTranslate2's model.bin. A table gives its `architecture`, and the revision of that as its `header`.
#pragma once

#include "formats/format.h"

namespace voxport {

Format ctranslate2_format();

}  // namespace voxport
