// A mono stream from one rate to another, with no delay. Equal rates leave the samples as they are.
#pragma once

#include <memory>
#include <span>
#include <vector>

struct soxr;

namespace voxport {

class Resampler {
 public:
  Resampler(int from_rate, int to_rate);

  // Results may be empty, and are valid until the next call.
  std::span<const float> convert(std::span<const float> samples);
  // What the filter still holds at the end of the stream.
  std::span<const float> finish();

 private:
  // Null `samples` drain the filter.
  std::span<const float> process(const float* samples, size_t count);

  std::unique_ptr<soxr, void (*)(soxr*)> filter_;
  std::vector<float> output_;
};

}  // namespace voxport
