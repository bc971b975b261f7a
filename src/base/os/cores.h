// The two limits on the cores that a process may use. `usable_cores` applies both.
#pragma once

#include "base/format.h"

namespace voxport {

// Physical ones.
int cores_in_affinity_mask();

// `cores`, or as many as the CPU quotas of this process's cgroups pay for. `root` holds proc/ and sys/.
int cores_within_quota(int cores, const fs::path& root);

}  // namespace voxport
