// How a convolution slides, as an attribute: taps, stride, dilation, padding before, padding after.
#pragma once

#include "base/error.h"
#include "fusion/common/schema.h"
#include "kernels/common.h"

namespace voxport::fusion {

// For a schema.
inline Schema::Attribute window_attribute(const char* name) { return list_attribute(name, 5); }

// For a rule.
inline Sizes window_list(const op::Window& window, int64_t taps) {
  return {taps, window.stride, window.dilation, window.pad_before, window.pad_after};
}

// For a kernel.
class SlidingWindow {
 public:
  explicit SlidingWindow(const Sizes& list)
      : window_{.taps = list[0], .stride = list[1], .dilation = list[2], .padding = list[3]}, pad_after_(list[4]) {
    require(window_.taps > 0 && window_.stride > 0, "a window needs taps and a stride");
  }

  bool is_pointwise() const { return window_.taps == 1 && window_.stride == 1 && window_.padding + pad_after_ == 0; }

  kernels::Window over(int64_t frames) const {
    kernels::Window window = window_;
    const int64_t starts = frames + window.padding + pad_after_ - (window.dilation * (window.taps - 1));
    require(starts >= 0, "{} frames are too few for a window of {}", frames, window.taps);
    window.input_frames = frames;
    window.output_frames = kernels::parts(starts, window.stride);
    return window;
  }

 private:
  kernels::Window window_;
  int64_t pad_after_;
};

}  // namespace voxport::fusion
