// Transcribes files, folders and lists into files. What an earlier run finished is skipped.
#pragma once

#include "audio/options.h"
#include "pipeline/transcribe/outputs.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

// Every `count`th recording, from the `index`th, which counts from 1.
struct Shard {
  int64_t index = 1;
  int64_t count = 1;
};

struct TranscribeJobOptions {
  std::vector<TranscriptFormat> formats;  // None to go by the output's name.
  TranscribeOptions transcribe;           // The formats turn `word_times` on if they need it.
  AudioOptions audio;
  SubtitleOptions subtitles;
  Shard shard;
  bool overwrite = false;
  bool is_only_turns = false;  // As for `voxport diarize`.
};

const OptionTable<TranscribeJobOptions>& transcribe_job_options();

struct TranscribeJobPaths {
  std::vector<std::string> inputs;        // Recordings, folders, lists or manifests, or "-" for standard input.
  std::vector<std::string> lists;         // Taken for lists or manifests, whatever they are called.
  std::string output;                     // A file or a folder; empty or "-" to print.
  std::string aligned_text;               // A file that is read too, and so is no output.
  std::optional<std::string> microphone;  // The device that "-" then stands for; empty for the usual one.
};

// What records of outputs know a model by. It takes a look at the model's files, so it is asked only when needed.
struct ModelIdentity {
  std::function<std::string()> current;
  std::function<std::string()> version1;
};

class TranscribeJob {
 public:
  // Finds the recordings and names their outputs, which needs no model. Throws if the request makes no sense.
  TranscribeJob(const TranscribeJobPaths& paths, TranscribeJobOptions options, JobMonitor& monitor);

  // If not, there is no need for a model, and the report is final.
  bool has_recordings() const { return !plan_.files.empty(); }
  const TranscribeOptions& options() const { return options_.transcribe; }
  // Once.
  void run(const TranscribeFunction& transcribe, const ModelIdentity& identity);
  const JobReport& report() const { return report_; }

 private:
  TranscribeJobOptions options_;
  std::optional<std::string> microphone_;
  JobMonitor* monitor_;
  FilePlan plan_;
  TranscriptOutputs outputs_;
  JobReport report_;
};

}  // namespace voxport
