// How a task's loop is exercised and scored when a model is verified, calibrated or exported. Each task has one file in
// this folder, and one line in check.cpp.
#pragma once

#include <functional>

#include "base/tensor.h"
#include "convert/tasks/samples.h"
#include "convert/tasks/scores.h"
#include "graph/precision.h"
#include "models/tasks/task.h"

namespace voxport {

// What a whole model made of one sample. The rows of a batch follow each other.
struct Outcome {
  std::string text;
  std::vector<float> audio;
  int sample_rate = 0;
  // Of a task that gives scores or vectors: each is [rows, width].
  std::vector<Tensor> matrices;
  double compute_seconds = 0;
};

// A loaded loop, as a function of a sample.
using Exercise = std::function<Outcome(const Sample& sample, const Monitor& monitor)>;

// Runs it, and fills in the outcome's time.
Outcome run_timed(const Exercise& exercise, const Sample& sample, const Monitor& monitor);

// What a model and its fp32 source made of the same samples, each following its own choices.
struct Trial {
  // At least one is found. The samples and the wanted outcomes may go on past the last that is.
  std::span<const Sample> samples;
  std::span<const Outcome> wanted;
  std::span<const Outcome> found;
  Precision precision = Precision::fp32;
  // Whether the samples are the built-in ones.
  bool built_in = false;
  // The largest drift of an output, when each graph was given fp32's inputs.
  double output_drift = 0;
};

struct TaskCheck {
  const Task& task;
  const SampleKind& samples;
  // Files are made in `scratch`.
  Exercise (*load)(const Loader& loader, const GraphSource& graphs, const fs::path& scratch);
  Scores (*score)(const Trial& trial);
  // Whether its drift is the share of words that differ. If not, it is that of the graphs' outputs.
  bool counts_words = false;

  // Export's check stops fp32's loop this many calls after every graph has run. A filled cache says more than an empty
  // one.
  int brief_calls = 4;
  // What that check scores the whole model against, given what the brief run made, which is empty if it was stopped.
  // If there is nothing, or no such function, the whole model is not run.
  std::optional<Outcome> (*wanted_by_export)(const Outcome& brief) = nullptr;
};

// Each is in the file of its name.
TaskCheck recognition_check();
TaskCheck synthesis_check();
TaskCheck audio_codec_check();
TaskCheck segmentation_check();
TaskCheck embedding_check();

const TaskCheck& check_of(const Task& task);

}  // namespace voxport
