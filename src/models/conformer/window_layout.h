// GigaAM, Parakeet and Haas on a fixed window.
#pragma once

#include "models/conformer/network.h"
#include "models/family.h"

namespace voxport::conformer {

// "model" for CTC; "encoder", "joint_enc", "decoder" and "joint" for a transducer; and last, "preprocessor". Only the
// first follows the precision. The joint gives the best token and duration, not logits.
Layout window_layout(const Network& network, int64_t window);

}  // namespace voxport::conformer
