#include "pipeline/jobs/job.h"

namespace voxport {

bool attempt(JobMonitor& monitor, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    monitor.error(error.what());
  } catch (const fs::filesystem_error& error) {
    monitor.error(error.what());
  }
  return false;
}

}  // namespace voxport
