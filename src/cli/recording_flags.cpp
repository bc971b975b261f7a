#include "cli/recording_flags.h"

#include "cli/console.h"

namespace voxport {

void RecordingFlags::declare_paths(Flags& flags) {
  flags.list("FILE", "", paths_.inputs, "Audio or video files, folders, lists or manifests, or - for standard input")
      .many();
  flags.text("-o,--output", "PATH", paths_.output, "A file; for several inputs, a folder");
}

void RecordingFlags::declare_lists(Flags& flags) {
  flags.list("--list", "FILE", paths_.lists, "A list of paths or a manifest of any name, or -").heading("Many files");
  flags.text("--failed-list", "FILE", failed_list_, "Write the paths that failed here").heading("Many files");
}

void RecordingFlags::run(std::string_view command, const TranscribeJobOptions& options, JobMonitor& console,
                         const std::function<void(TranscribeJob&)>& work) const {
  refuse_to_replace_recording(failed_list_, "failed_list");
  if (paths_.inputs.empty() && paths_.lists.empty()) fail_usage("name a FILE to {0}; see voxport {0} --help", command);
  TranscribeJob job(paths_, options, console);
  if (job.has_recordings()) work(job);

  const std::vector<std::string>& failed = job.report().failed;
  if (job.report().inputs > 1 && !failed.empty()) {
    console.note(fmt("{} of {} recordings failed:\n  {}", failed.size(), job.report().inputs, join(failed, "\n  ")));
  }
  if (!failed_list_.empty()) write_file(failed_list_, failed.empty() ? "" : join(failed, "\n") + '\n');
}

}  // namespace voxport
