// Who speaks when, by a model's name.
#pragma once

#include "api/models.h"
#include "bundle/open.h"
#include "pipeline/transcribe/job.h"
#include "pipeline/transcribe/speaker_evaluation.h"

namespace voxport {

// A loaded pipeline: a folder with config.yaml, plda/, and a checkpoint or a bundle in each of segmentation/ and
// embedding/. Several threads may use it at once.
class SpeakerLabels {
 public:
  // Downloads and converts whatever it must. An empty name is the default model's.
  SpeakerLabels(ModelRequest model, const RunOptions& options, Monitor& monitor);

  const Diarizer& diarizer() const { return diarizer_; }
  // As run_identity.
  std::string identity() const;

  // See find_turns.
  void find_turns(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                  const TranscribeListener& listener) const;
  SpeakerEvaluation evaluate(std::span<const LabelledRecording> labelled, const TranscribeOptions& options,
                             Monitor& monitor) const;
  void run(TranscribeJob& job) const;

 private:
  template <class Loop>
  struct Network {
    Network(const TaskOf<Loop>& task, ModelSource where, const RunOptions& options, Monitor& monitor);

    ModelSource source;
    std::shared_ptr<Engine> engine;
    OpenModel<Loop> model;
  };

  SpeakerLabels(Monitor& monitor, const ModelSource& source, const RunOptions& options);

  fs::path folder_;
  RunOptions options_;
  ClusteringModel clustering_;
  Network<SpeakerSegmenter> segmenter_;
  Network<SpeakerEmbedder> embedder_;
  Diarizer diarizer_;
};

}  // namespace voxport
