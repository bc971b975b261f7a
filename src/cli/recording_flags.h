// The flags of the commands that take many recordings: which they are, where the results go, and which failed.
#pragma once

#include "cli/flags.h"
#include "pipeline/transcribe/job.h"

namespace voxport {

class RecordingFlags {
 public:
  // The first comes before the command's other flags, and the second after those of its job.
  void declare_paths(Flags& flags);
  void declare_lists(Flags& flags);

  TranscribeJobPaths& paths() { return paths_; }

  // Gives `work` the job if that has any recording, and reports those that failed.
  void run(std::string_view command, const TranscribeJobOptions& options, JobMonitor& console,
           const std::function<void(TranscribeJob&)>& work) const;

 private:
  TranscribeJobPaths paths_;
  std::string failed_list_;
};

}  // namespace voxport
