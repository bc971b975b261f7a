#include "engine/onnxruntime/environment.h"

#include "base/error.h"
#include "base/os/system.h"
#include "engine/onnxruntime/custom_ops.h"
#include "engine/onnxruntime/without_amx.h"

namespace voxport::ort {

Environment::Environment(int threads) : threads_(threads > 0 ? threads : usable_cores()) {
  const WithoutAmx without_amx;
  const auto threading = make(api().ReleaseThreadingOptions, api().CreateThreadingOptions);
  check(api().SetGlobalIntraOpNumThreads(threading.get(), threads_));
  check(api().SetGlobalInterOpNumThreads(threading.get(), 1));
  handle_ = get<OrtEnv*>(api().CreateEnvWithGlobalThreadPools, ORT_LOGGING_LEVEL_FATAL, "voxport", threading.get());
  check(api().DisableTelemetryEvents(handle_));
  memory_ = get<OrtMemoryInfo*>(api().CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault);
  // This fails if the program has an arena there already, which then serves; without any, each session has its own.
  api().ReleaseStatus(api().CreateAndRegisterAllocator(handle_, memory_, nullptr));
  try {
    register_custom_ops(handle_, session_options().get());
  } catch (const Error&) {
    // Only a session that fails shows that an environment has no pool.
    has_thread_pool_ = false;
    register_custom_ops(handle_, session_options().get());
  }
}

Owned<OrtSessionOptions> Environment::session_options() const {
  auto options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().AddSessionConfigEntry(options.get(), "session.use_env_allocators", "1"));
  if (has_thread_pool_) {
    check(api().DisablePerSessionThreads(options.get()));
    return options;
  }
  check(api().SetIntraOpNumThreads(options.get(), threads_));
  check(api().SetInterOpNumThreads(options.get(), 1));
  // A model's graphs run in turn, and the threads of one must not spin while another works.
  check(api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  return options;
}

}  // namespace voxport::ort
