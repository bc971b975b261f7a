#include "api/speech_to_text.h"

#include <algorithm>

#include "base/os/system.h"

namespace voxport {
namespace {

int workers_for(const RunOptions& options, const Engine& engine) {
  // One batch keeps about this many threads busy. Each worker holds a batch's memory, hence the most.
  constexpr int kThreadsPerWorker = 4;
  constexpr int kMostWorkers = 16;
  if (options.workers != 0) return options.workers;
  if (!engine.gains_from_parallel_batches()) return 1;
  const int threads = options.engine.threads > 0 ? options.engine.threads : usable_cores();
  return std::clamp(threads / kThreadsPerWorker, 1, kMostWorkers);
}

}  // namespace

SpeechToText::SpeechToText(const ModelRequest& model, const RunOptions& options, Monitor& monitor)
    : SpeechToText(monitor, locate_to_run(model, options, monitor), options) {}

SpeechToText::SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options)
    : source_{.path = source.path, .base = source.base, .vocoder = source.vocoder},
      options_(options),
      engine_(open_engine_for(source, options.engine)),
      recognizer_(open_model(kRecognize, source, options.precision, *engine_, monitor)),
      transcriber_(*recognizer_.loop, workers_for(options, *engine_)) {}

void SpeechToText::transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                              const TranscribeListener& listener) const {
  transcriber_.transcribe(recordings, options, monitor, listener);
}

void SpeechToText::run(TranscribeJob& job) const {
  job.run(transcriber_, {.current = [&] { return run_identity(source_, options_); },
                         .version1 = [&] { return run_identity_v1(source_, options_); }});
}

Evaluation SpeechToText::evaluate(std::span<const ManifestItem> items, const TranscribeOptions& options,
                                  Monitor& monitor) const {
  return voxport::evaluate(transcriber_, items, options, monitor);
}

}  // namespace voxport
