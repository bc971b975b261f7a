// The diarization error rate and the speed, on recordings whose turns are known.
#pragma once

#include "pipeline/speakers/error_rate.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

struct LabelledRecording {
  fs::path file;
  AudioRange range;
  std::vector<Turn> turns;  // On the clock of that range.
};

// Of an RTTM file or a folder of them, whose recordings lie beside them, or of a manifest whose rows have an
// `rttm_filepath`. None for any other manifest.
std::vector<LabelledRecording> read_labelled_recordings(const fs::path& path, Monitor& monitor);

struct SpeakerEvaluation {
  struct Item {
    std::string file;
    SpeakerErrors errors;
    size_t true_speakers = 0;
    size_t speakers = 0;
    std::string error;  // If not empty, the item counts towards none of the figures.
  };

  SpeakerErrors errors;
  size_t right_counts = 0;
  double audio_seconds = 0;
  double compute_seconds = 0;
  size_t failures = 0;
  std::vector<Item> items;
};

// Throws if no recording could be read.
SpeakerEvaluation evaluate_turns(const TranscribeFunction& find_turns, std::span<const LabelledRecording> labelled,
                                 const TranscribeOptions& options, Monitor& monitor);

std::string to_json(const SpeakerEvaluation& evaluation);

}  // namespace voxport
