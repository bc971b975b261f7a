// Changes to one file of an input that keep its lengths and checksums right, and so get past a reader's first checks.
#pragma once

#include <functional>
#include <random>

#include "fuzz/files.h"

namespace voxport::fuzz {

// Changes bytes without regard to their meaning.
using MutateBytes = std::function<void(std::string&)>;

void mutate(Files& files, std::minstd_rand& random, const MutateBytes& mutate_bytes);

}  // namespace voxport::fuzz
