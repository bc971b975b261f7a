// How long work reports to its caller, and how the caller stops it.
#pragma once

#include <string_view>

#include "base/error.h"

namespace voxport {

// The default says nothing and never cancels.
class Monitor {
 public:
  enum class Unit : uint8_t { bytes, seconds, items };

  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  // Something that the user should know, as one sentence.
  virtual void note(std::string_view /*message*/) {}
  // `total` is 0 while it is unknown. A task has ended when `done` reaches it.
  virtual void progress(std::string_view /*task*/, double /*done*/, double /*total*/, Unit /*unit*/) {}
  virtual bool cancelled() const { return false; }

  void throw_if_cancelled() const {
    if (cancelled()) throw Error(ErrorKind::cancelled, "cancelled");
  }
};

// Passes on only the cancellation of `outer`, which must outlive it.
class QuietMonitor final : public Monitor {
 public:
  explicit QuietMonitor(const Monitor& outer) : outer_(&outer) {}
  bool cancelled() const override { return outer_->cancelled(); }

 private:
  const Monitor* outer_;
};

}  // namespace voxport
