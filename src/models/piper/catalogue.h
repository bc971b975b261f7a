// The voices that Piper's makers list on the hub.
#pragma once

#include "models/family.h"

namespace voxport::piper {

// Each licence is in a file of its own, and those are fetched only for a `language`.
std::vector<ListedVoice> list_voices(std::string_view language, const SmallFiles& files);

}  // namespace voxport::piper
