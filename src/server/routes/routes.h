// The routes that run a model.
#pragma once

#include "server/http/exchange.h"
#include "server/metrics.h"
#include "server/models.h"
#include "server/options.h"
#include "server/routes/disk_budget.h"
#include "server/routes/warning_log.h"
#include "server/turns.h"

namespace voxport {

// What they share.
struct Service {
  // Two, so that one can use the cores while the other prepares or encodes. More would only take more memory.
  static constexpr int kSpeakersAtOnce = 2;

  ServedModels models;
  ServerLimits limits;
  Metrics metrics;
  WarningLog warnings;  // A route keeps them here before its answer ends.
  Turns speakers{kSpeakersAtOnce};
  DiskBudget disk{limits.disk_bytes};
};

void answer_transcription(Service& service, Exchange& exchange);
void answer_translation(Service& service, Exchange& exchange);
void answer_speech(Service& service, Exchange& exchange);

}  // namespace voxport
