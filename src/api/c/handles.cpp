#include "api/c/handles.h"

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/os/process.h"

namespace voxport::c {
namespace {

struct Handles {
  std::mutex mutex;
  std::map<uintptr_t, LoadedModel> models;
  uintptr_t last = 0;
  std::atomic<int> process = 0;
  std::atomic<bool> ending = false;
};

// Never destroyed: the host's static objects may hold handles.
Handles& handles() {
  static auto* const all = new Handles;
  return *all;
}

// The child has none of the threads that models wait for, and perhaps a lock that nobody will release.
bool is_forked() { return handles().process != 0 && handles().process != process_id(); }

// A static object of the host's could otherwise free its model after the engine's library has ended.
void free_models_at_exit() {
  if (is_forked()) return;
  std::map<uintptr_t, LoadedModel> models;
  const std::scoped_lock lock(handles().mutex);
  handles().ending = true;
  models.swap(handles().models);
}

}  // namespace

void require_models_usable() {
  if (is_forked()) fail_usage("models cannot run after a fork of a process that has loaded one; start a new process");
  if (handles().ending) fail_usage("models cannot run once the process is ending");
}

void note_model_loaded() { handles().process = process_id(); }

void* add_handle(LoadedModel model) {
  // After each load, so that it comes before the destructors of whatever that load brought into the process.
  require(std::holds_alternative<std::shared_ptr<OpenSession>>(model) || std::atexit(free_models_at_exit) == 0,
          "out of memory");
  const std::scoped_lock lock(handles().mutex);
  note_model_loaded();
  handles().models.emplace(++handles().last, std::move(model));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed.
  return reinterpret_cast<void*>(handles().last);
}

LoadedModel find_handle(const void* handle) {
  if (handle == nullptr) fail_usage("the model's handle is null");
  require_models_usable();
  const std::scoped_lock lock(handles().mutex);
  const auto found = handles().models.find(reinterpret_cast<uintptr_t>(handle));
  if (found == handles().models.end()) fail_usage("the model's handle has been freed, or never was one");
  return found->second;
}

void remove_handle(const void* handle) {
  if (is_forked()) return;
  std::unique_lock lock(handles().mutex);
  const auto entry = handles().models.extract(reinterpret_cast<uintptr_t>(handle));
  // Destroying a model can take a while.
  lock.unlock();
}

}  // namespace voxport::c
