// Settings that must lie in a range: those that cannot be checked against a tensor's shape, and that decide how much is
// allocated or how long a loop runs. Each throws, naming the setting; an absent one is an error without a fallback.
#pragma once

#include <optional>

#include "checkpoint/config/config.h"

namespace voxport {

// Of the audio that a model makes.
constexpr int64_t kLowestSampleRate = 1000;
constexpr int64_t kHighestSampleRate = 384000;

// Both ends are included.
int64_t integer_within(const Config& setting, int64_t lowest, int64_t highest, std::optional<int64_t> fallback = {});
double number_within(const Config& setting, double lowest, double highest, std::optional<double> fallback = {});

// Of a kernel that has a centre.
int64_t odd_size(const Config& setting, std::optional<int64_t> fallback = {});

// The samples at 16 kHz from one frame to the next, as `setting` implies them. Attention takes the square of the
// frames, so a small hop would exhaust any memory.
int64_t checked_hop(int64_t hop, int64_t longest, const Config& setting);

}  // namespace voxport
