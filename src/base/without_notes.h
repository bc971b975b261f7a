// A monitor that passes on only the cancellation of another.
#pragma once

#include "base/monitor.h"

namespace voxport {

class WithoutNotes final : public Monitor {
 public:
  // `outer` must outlive it.
  explicit WithoutNotes(const Monitor& outer) : outer_(&outer) {}
  bool cancelled() const override { return outer_->cancelled(); }

 private:
  const Monitor* outer_;
};

}  // namespace voxport
