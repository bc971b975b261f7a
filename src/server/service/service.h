// The state that a server's requests share.
#pragma once

#include "server/service/disk_budget.h"
#include "server/service/fair_semaphore.h"
#include "server/service/limits.h"
#include "server/service/metrics.h"
#include "server/service/models.h"
#include "server/service/slots.h"
#include "server/service/warning_log.h"

namespace voxport {

struct Service {
  // Two, so that one can use the cores while the other prepares or encodes. More would only take more memory.
  static constexpr int kConcurrentSyntheses = 2;

  ServedModels models;
  ServerLimits limits;
  Metrics metrics;
  WarningLog warnings;  // A route keeps them here before its response ends.
  FairSemaphore synthesis{kConcurrentSyntheses};
  Slots requests{limits.requests, "requests"};
  Slots sessions{limits.sessions, "live sessions"};
  DiskBudget disk{limits.disk_bytes};
};

}  // namespace voxport
