#include "api/speech_to_text.h"

#include <algorithm>
#include <thread>

#include "base/hash.h"
#include "base/os/system.h"
#include "pipeline/align/aligner.h"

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
    : SpeechToText(monitor, locate_to_run(model, options, monitor), options, model.hub) {}

SpeechToText::SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options, HubOptions hub)
    : source_{.path = source.path, .base = source.base, .vocoder = source.vocoder},
      options_(options),
      hub_(std::move(hub)),
      engine_(open_engine_for(source, options.engine)),
      recognizer_(open_model(kRecognize, source, options.precision, *engine_, monitor)),
      transcriber_(*recognizer_.loop, workers_for(options, *engine_),
                   [this](const SpeakerOptions& speakers, Monitor& loading) -> const Diarizer& {
                     return speaker_labels(speakers, loading).diarizer();
                   }) {}

const SpeakerLabels& SpeechToText::speaker_labels(const SpeakerOptions& options, Monitor& monitor) const {
  std::unique_lock lock(labels_mutex_, std::defer_lock);
  // Another call may be downloading it.
  for (; !lock.try_lock(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) monitor.throw_if_cancelled();
  // The precision is the recognizer's alone.
  RunOptions run{.engine = options_.engine};
  run.engine.group_size.reset();
  return labels_.try_emplace(options.model, ModelRequest{.name = options.model, .hub = hub_}, run, monitor)
      .first->second;
}

void SpeechToText::transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                              const TranscribeListener& listener) const {
  transcriber_.transcribe(recordings, options, monitor, listener);
}

ModelIdentity SpeechToText::identity_for(const TranscribeOptions& options, Monitor& monitor) const {
  check(options);
  const SpeakerLabels* labels = options.speakers.wanted() ? &speaker_labels(options.speakers, monitor) : nullptr;
  return {
      .current = [this,
                  labels] { return run_identity(source_, options_) + (labels != nullptr ? labels->identity() : ""); },
      .version1 = [this] { return run_identity_v1(source_, options_); }};
}

void SpeechToText::run(TranscribeJob& job, Monitor& monitor) const {
  job.run(std::bind_front(&SpeechToText::transcribe, this), identity_for(job.options(), monitor));
}

void SpeechToText::listen(TranscribeJob& job, ShowLiveEvent show, Monitor& monitor) const {
  const auto live = [model = identity_for(job.options(), monitor).current] { return model() + " live"; };
  job.run(listening(transcriber_, std::move(show)), {.current = live, .version1 = live});
}

void SpeechToText::align(const Recording& recording, std::span<const GivenPassage> text,
                         const TranscribeOptions& options, Monitor& monitor, const TranscribeListener& listener) const {
  aligning(std::bind_front(&SpeechToText::transcribe, this), text)({&recording, 1}, options, monitor, listener);
}

void SpeechToText::align(TranscribeJob& job, std::span<const GivenPassage> text, Monitor& monitor) const {
  const auto with_text = [text, model = identity_for(job.options(), monitor).current] {
    Hasher hasher;
    for (const GivenPassage& passage : text)
      hasher.add(passage.text).add(passage.speaker).add(join(passage.cue_lines, "\n"));
    return model() + hasher.finish();
  };
  job.run(aligning(std::bind_front(&SpeechToText::transcribe, this), text),
          {.current = with_text, .version1 = with_text});
}

Evaluation SpeechToText::evaluate(std::span<const ManifestItem> items, const TranscribeOptions& options,
                                  Monitor& monitor) const {
  return voxport::evaluate(transcriber_, items, options, monitor);
}

}  // namespace voxport
