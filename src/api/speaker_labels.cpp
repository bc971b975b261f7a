#include "api/speaker_labels.h"

#include "api/identity.h"
#include "checkpoint/fingerprint.h"
#include "pipeline/transcribe/turns_only.h"

namespace voxport {
namespace {

ModelSource locate_pipeline(ModelRequest model, const RunOptions& options, Monitor& monitor) {
  if (model.name.empty()) model.name = kDefaultDiarizationModel;
  return with_context("cannot load the `diarization_model`", [&] { return locate_to_run(model, options, monitor); });
}

ModelSource part_of(const ModelSource& pipeline, const char* folder) { return {.path = pipeline.path / folder}; }

}  // namespace

template <class Loop>
SpeakerLabels::Network<Loop>::Network(const TaskOf<Loop>& task, ModelSource where, const RunOptions& options,
                                      Monitor& monitor)
    : source(std::move(where)),
      engine(open_engine_for(source, options.engine)),
      model(open_model(task, source, options.precision, *engine, monitor)) {}

SpeakerLabels::SpeakerLabels(ModelRequest model, const RunOptions& options, Monitor& monitor)
    : SpeakerLabels(monitor, locate_pipeline(std::move(model), options, monitor), options) {}

SpeakerLabels::SpeakerLabels(Monitor& monitor, const ModelSource& source, const RunOptions& options)
    : folder_(source.path),
      options_(options),
      clustering_(
          with_context(fmt("cannot find speakers with {}", folder_), [&] { return ClusteringModel::read(folder_); })),
      segmenter_(kSegment, part_of(source, "segmentation"), options, monitor),
      embedder_(kEmbed, part_of(source, "embedding"), options, monitor),
      diarizer_(*segmenter_.model.loop, *embedder_.model.loop, clustering_) {}

std::string SpeakerLabels::identity() const {
  NamedFiles files;
  for (const char* name : {"config.yaml", "plda/plda.npz", "plda/xvec_transform.npz"})
    files.emplace(name, folder_ / name);
  Monitor silent;
  return fmt("{} {} {}", run_identity(segmenter_.source, options_), run_identity(embedder_.source, options_),
             fingerprint_of(files, silent));
}

void SpeakerLabels::find_turns(std::span<const Recording> recordings, const TranscribeOptions& options,
                               Monitor& monitor, const TranscribeListener& listener) const {
  voxport::find_turns(diarizer_, recordings, options, monitor, listener);
}

SpeakerEvaluation SpeakerLabels::evaluate(std::span<const LabelledRecording> labelled, const TranscribeOptions& options,
                                          Monitor& monitor) const {
  return evaluate_turns(std::bind_front(&SpeakerLabels::find_turns, this), labelled, options, monitor);
}

void SpeakerLabels::run(TranscribeJob& job) const {
  const auto own = [&] { return identity(); };
  job.run(std::bind_front(&SpeakerLabels::find_turns, this), {.current = own, .version1 = own});
}

}  // namespace voxport
