// The "window" attribute of a convolution.
#pragma once

#include "engine/onnxruntime/custom_ops_glue.h"

namespace voxport::ort {

class SlidingWindow {
 public:
  explicit SlidingWindow(const Attributes& attributes, const char* name = "window") {
    const Sizes list = attributes.integers(name, 5);
    window_ = {.taps = list[0], .stride = list[1], .dilation = list[2], .padding = list[3]};
    pad_after_ = list[4];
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

}  // namespace voxport::ort
