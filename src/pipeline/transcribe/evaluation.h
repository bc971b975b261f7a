// Error rates and speed on the recordings of a manifest.
#pragma once

#include <string>
#include <vector>

#include "pipeline/jobs/recording_list.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

struct EvaluatedItem {
  std::string file;
  // As written and as recognised, before normalising.
  std::string reference;
  std::string hypothesis;
  std::string error;  // If not empty, the item counts towards none of the figures.
  std::vector<Warning> warnings;
};

struct Evaluation {
  // Fractions: all the edits over the length of all the references.
  double wer = 0;
  double cer = 0;
  double audio_seconds = 0;
  double compute_seconds = 0;  // On the wall clock, reading the audio included.
  size_t failures = 0;
  std::vector<EvaluatedItem> items;
};

// Throws if no item could be transcribed.
Evaluation evaluate(const Transcriber& transcriber, std::span<const ManifestItem> items,
                    const TranscribeOptions& options, Monitor& monitor);

// One indented object with the fields above, and a newline.
std::string to_json(const Evaluation& evaluation);

}  // namespace voxport
