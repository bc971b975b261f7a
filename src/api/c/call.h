// The boundary of every function of the C API: exceptions become a status, and the work reports to the callbacks.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/monitor.h"
#include "base/os/signals.h"
#include "pipeline/schedule/mailbox.h"
#include "voxport/voxport.h"

namespace voxport::c {

// A failure with a status that no ErrorKind has.
class BadInput : public Error {
 public:
  explicit BadInput(const std::string& message) : Error(ErrorKind::failed, message) {}
};

voxport_status status_of(const std::exception& failure);

// The work may use it from any thread, but the callbacks are called on the caller's alone.
class ApiCall final : public Monitor {
 public:
  explicit ApiCall(const voxport_callbacks* callbacks);

  void note(std::string_view message) override;
  void progress(std::string_view task, double done, double total, Unit unit) override;
  bool cancelled() const override;

  bool wants_segments() const { return callbacks_.segment != nullptr; }
  bool wants_audio() const { return callbacks_.audio != nullptr; }
  // These throw once a callback has asked to stop.
  void send(size_t index, const voxport_segment& segment) const;
  void send(size_t index, std::string_view audio) const;
  void send(size_t index, const voxport_outcome& outcome) const;
  // Delivers what other threads have left. It comes before a result is handed over, as nothing may fail after that.
  void settle() const;

 private:
  template <class Callback, class... Arguments>
  void tell(Callback callback, Arguments... arguments) const;
  // At once on the caller's thread, else when that is next here.
  void tell_in_turn(Mailbox::PostedTask task) const;
  void run_posted_tasks() const;
  bool on_callers_thread() const { return std::this_thread::get_id() == caller_; }

  voxport_callbacks callbacks_;
  std::thread::id caller_ = std::this_thread::get_id();
  mutable QuietWriteSignals signals_;
  mutable Mailbox mailbox_;
  mutable std::atomic<bool> stopped_ = false;
  mutable std::chrono::steady_clock::time_point next_poll_;
};

voxport_status run_call(const voxport_callbacks* callbacks, const std::function<void(ApiCall&)>& work);
// The same for work whose result is a string. `result` may be null.
voxport_status run_for_text(const voxport_callbacks* callbacks, char** result,
                            const std::function<std::string(ApiCall&)>& work);

}  // namespace voxport::c
