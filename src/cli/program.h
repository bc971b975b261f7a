// The program: from its arguments to its exit status.
#pragma once

#include <span>

namespace voxport {

int run_program(std::span<const char* const> words);

}  // namespace voxport
