// Speaks text files, books, or folders of them, into audio files; or all into one audiobook. In a folder, what an
// earlier run finished is skipped.
#pragma once

#include "pipeline/jobs/file_plan.h"
#include "pipeline/jobs/job.h"
#include "pipeline/speak/synthesis_pipeline.h"

namespace voxport {

struct SpeakJobOptions {
  SpeakOptions speak;
  bool overwrite = false;
};

const OptionTable<SpeakJobOptions>& speak_job_options();

struct SpeakJobPaths {
  std::vector<std::string> inputs;  // Files or folders, or "-" for standard input.
  std::string output;               // A file or a folder, or "-" to print.
  std::optional<std::string> text;  // If set, it stands for standard input.
};

// How a job reaches its model, which need not be loaded before a text has proved good.
struct SpeakJobModel {
  // Called before each text. What it throws ends the job.
  std::function<void(const SpeakOptions&)> prepare;
  std::function<SpeakReport(const Manuscript& text, const SpeakOptions&, const ByteSink&, Monitor&)> to_sink;
  std::function<SpeakReport(const Manuscript& text, const SpeakOptions&, const SpeechFile&, Monitor&)> to_file;
};

class SpeakJob {
 public:
  // Finds the texts and names their outputs. `options` are those of speak_job_options; without a format, the output's
  // name gives it. Throws if the request makes no sense.
  SpeakJob(SpeakJobPaths paths, const NamedOptions& options, JobMonitor& monitor);

  JobReport run(const SpeakJobModel& model) const;

 private:
  std::string name_of(const PlannedFile& file) const;
  Manuscript::Part read(const PlannedFile& file) const;
  // The files have one output. Returns whether it was skipped, or none if it failed.
  std::optional<bool> speak(std::span<const PlannedFile> files, const SpeakJobModel& model, Monitor& progress) const;

  SpeakJobPaths paths_;
  SpeakJobOptions options_;
  JobMonitor* monitor_;
  FilePlan plan_;
  bool to_folder_ = false;
  bool joins_ = false;  // Several files are the chapters of one book.
};

}  // namespace voxport
