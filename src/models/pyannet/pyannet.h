// PyanNet with a powerset head (Plaquet and Bredin, 2023): pyannote's speaker segmentation.
#pragma once

#include "models/family.h"

namespace voxport::pyannet {

Family family();

}  // namespace voxport::pyannet
