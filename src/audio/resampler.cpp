#include "audio/resampler.h"

#include <soxr.h>

#include "base/error.h"

namespace voxport {

Resampler::Resampler(int from_rate, int to_rate) : filter_(nullptr, soxr_delete) {
  if (from_rate == to_rate) return;
  soxr_error_t error = nullptr;
  filter_.reset(soxr_create(from_rate, to_rate, /*num_channels=*/1, &error, nullptr, nullptr, nullptr));
  if (error != nullptr) fail("cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate, error);
}

std::span<const float> Resampler::convert(std::span<const float> samples) {
  return filter_ && !samples.empty() ? process(samples.data(), samples.size()) : samples;
}

std::span<const float> Resampler::finish() { return filter_ ? process(nullptr, 0) : std::span<const float>(); }

std::span<const float> Resampler::process(const float* samples, size_t count) {
  constexpr size_t kStep = 8192;
  output_.clear();
  size_t taken = 0;
  size_t made = 0;
  do {
    const size_t before = output_.size();
    output_.resize(before + kStep);
    size_t used = 0;
    const soxr_error_t error = soxr_process(filter_.get(), samples == nullptr ? nullptr : samples + taken,
                                            count - taken, &used, &output_[before], kStep, &made);
    if (error != nullptr) fail("cannot resample: {}", error);
    output_.resize(before + made);
    taken += used;
  } while (taken < count || made == kStep);
  return output_;
}

}  // namespace voxport
