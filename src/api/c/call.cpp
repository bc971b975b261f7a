#include "api/c/call.h"

#include <array>

#include "api/c/arguments.h"
#include "api/c/results.h"
#include "base/version.h"
#include "pipeline/speak/script.h"

namespace voxport::c {
namespace {

// A callback may have to take a lock, as Python's do.
constexpr std::chrono::milliseconds kPollInterval(10);

// Plain bytes need no memory when there is none, and can be used while a thread or the process ends.
thread_local std::array<char, 4096> last_error{};

voxport_status remember(voxport_status status, std::string_view message) {
  size_t size = std::min(message.size(), last_error.size() - 1);
  // A cut falls between characters.
  while (size > 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;
  last_error[message.copy(last_error.data(), size)] = '\0';
  return status;
}

// In a handler for anything. A thread that is being ended unwinds with no exception of ours, and must go on doing so.
void let_thread_end() {
  if (!std::current_exception()) throw;
}

const char* name_of(Monitor::Unit unit) {
  if (unit == Monitor::Unit::bytes) return "bytes";
  return unit == Monitor::Unit::seconds ? "seconds" : "items";
}

}  // namespace

voxport_status status_of(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return VOXPORT_NO_MEMORY;
  if (dynamic_cast<const BadInput*>(&failure) != nullptr) return VOXPORT_BAD_INPUT;
  if (dynamic_cast<const NothingToSay*>(&failure) != nullptr) return VOXPORT_BAD_INPUT;
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error == nullptr ? ErrorKind::failed : error->kind()) {
    case ErrorKind::usage:
      return VOXPORT_USAGE;
    case ErrorKind::mismatch:
      return VOXPORT_MISMATCH;
    case ErrorKind::cancelled:
      return VOXPORT_CANCELLED;
    case ErrorKind::failed:
      break;
  }
  return VOXPORT_FAILED;
}

ApiCall::ApiCall(const voxport_callbacks* callbacks) : callbacks_(read_struct(callbacks, "voxport_callbacks")) {}

// It throws nothing of the caller's, since the work may be inside a C library or a destructor.
template <class Callback, class... Arguments>
void ApiCall::tell(Callback callback, Arguments... arguments) const {
  if (callback == nullptr || stopped_) return;
  signals_.pause();
  try {
    stopped_ = callback(callbacks_.user, arguments...) != 0;
  } catch (...) {
    let_thread_end();
    stopped_ = true;
  }
  signals_.resume();
}

void ApiCall::run_posted_tasks() const {
  if (!on_callers_thread()) return;
  for (const Mailbox::PostedTask& task : mailbox_.take()) task();
}

void ApiCall::tell_in_turn(Mailbox::PostedTask task) const {
  mailbox_.post(std::move(task));
  run_posted_tasks();
}

void ApiCall::note(std::string_view message) {
  tell_in_turn([this, text = std::string(message)] { tell(callbacks_.note, text.c_str()); });
}

void ApiCall::progress(std::string_view task, double done, double total, Unit unit) {
  if (callbacks_.progress == nullptr) return;
  tell_in_turn(
      [=, this, name = std::string(task)] { tell(callbacks_.progress, name.c_str(), done, total, name_of(unit)); });
}

bool ApiCall::cancelled() const {
  if (on_callers_thread() && std::chrono::steady_clock::now() >= next_poll_) {
    run_posted_tasks();
    tell(callbacks_.poll);
    next_poll_ = std::chrono::steady_clock::now() + kPollInterval;
  }
  return stopped_;
}

void ApiCall::send(size_t index, const voxport_segment& segment) const {
  tell(callbacks_.segment, index, &segment);
  settle();
}

void ApiCall::send(size_t index, std::string_view audio) const {
  mailbox_.post(
      [this, index, bytes = std::string(audio)] { tell(callbacks_.audio, index, bytes.data(), bytes.size()); });
  settle();
}

void ApiCall::send(size_t index, const voxport_outcome& outcome) const {
  run_posted_tasks();
  tell(callbacks_.finished, index, &outcome);
  settle();
}

void ApiCall::settle() const {
  run_posted_tasks();
  if (stopped_) throw Error(ErrorKind::cancelled, "cancelled");
}

voxport_status run_call(const voxport_callbacks* callbacks, const std::function<void(ApiCall&)>& work) {
  try {
    ApiCall call(callbacks);
    try {
      call.throw_if_cancelled();
      work(call);
    } catch (const std::exception&) {
      // An interrupt also ends child processes, whose errors would only mislead.
      call.settle();
      throw;
    }
    call.settle();
    return VOXPORT_OK;
  } catch (const std::exception& failure) {
    const voxport_status status = status_of(failure);
    return remember(status, status == VOXPORT_NO_MEMORY ? "out of memory" : failure.what());
  } catch (...) {
    let_thread_end();
    return remember(VOXPORT_FAILED, "an unknown exception was thrown");
  }
}

voxport_status run_for_text(const voxport_callbacks* callbacks, char** result,
                            const std::function<std::string(ApiCall&)>& work) {
  clear(result);
  return run_call(callbacks, [&](ApiCall& call) {
    std::string text = work(call);
    call.settle();
    hand_over_text(std::move(text), result);
  });
}

}  // namespace voxport::c

const char* voxport_version() {
  static const std::string* const text = new std::string(voxport::version());
  return text->c_str();
}

const char* voxport_last_error() { return voxport::c::last_error.data(); }
