// Where the transcripts of one job go: standard output, a file or a folder, in one format or several.
#pragma once

#include <set>

#include "pipeline/jobs/file_plan.h"
#include "pipeline/jobs/job.h"
#include "pipeline/jobs/output_record.h"
#include "pipeline/transcribe/transcript_format.h"

namespace voxport {

struct OutputRequest {
  std::string path;                       // As typed; empty for standard output.
  std::vector<TranscriptFormat> formats;  // None to go by the path.
  SubtitleOptions subtitles;
  std::string shard;
  bool overwrite = false;
  bool is_only_turns = false;
};

// A usage error if text for this option would replace a recording, as when a shell expands *.flac after it.
void refuse_to_replace_recording(const fs::path& file, std::string_view option);

class TranscriptOutputs {
 public:
  // Gives each of the plan's files its output. `many` tells that the arguments could have named more than one. Throws
  // if the request makes no sense or cannot be written.
  TranscriptOutputs(const OutputRequest& request, FilePlan& plan, bool many, JobMonitor& monitor);

  bool need_words() const;
  bool need_speakers() const;
  // Whether the file is printed while it is being transcribed.
  bool is_live(const PlannedFile& file) const;

  // Needed before the following. Each gives all that a transcript depends on besides its recording, for the record and
  // for one of version 1, and is called only if there is such a record.
  void set_settings(const std::function<std::string()>& settings, const std::function<std::string()>& settings_v1);

  struct Survey {
    bool needs_work = false;
    bool blocked = false;  // A file is in the way of an output, which has been reported.
  };
  // Looks at what is there. Outputs that are finished or blocked will not be written.
  Survey survey(const PlannedFile& file);

  void print_live(const Transcript& part);
  // False if a file could not be written, which has been reported.
  bool write(const PlannedFile& file, const Transcript& transcript);
  // Beside the outputs, as talk.partial.srt, or under the next free number.
  void write_partial(const PlannedFile& file, const Transcript& transcript);

 private:
  struct Settings {
    std::string transcript;
    std::string subtitles;
  };

  fs::path path_of(const PlannedFile& file, TranscriptFormat format) const;
  // All but the one that the user named.
  bool is_recorded(const fs::path& output) const { return record_ && output != named_; }
  std::string recipe_of(const Settings& settings, const PlannedFile& file, TranscriptFormat format) const;
  // Throws if a file is in the way.
  bool needs_work(const PlannedFile& file, TranscriptFormat format);

  JobMonitor* monitor_;
  std::vector<TranscriptFormat> formats_;
  SubtitleOptions subtitles_;
  LiveRenderer live_;
  bool overwrite_;
  bool is_only_turns_;
  fs::path named_;
  std::optional<OutputRecord> record_;
  std::optional<Version1Transcripts> version1_;
  Settings settings_;
  Settings version1_settings_;
  // What each recording was before it was read, so that one that grew meanwhile does not count as finished.
  std::map<fs::path, std::string> stamps_;
  std::set<fs::path> left_alone_;
};

}  // namespace voxport
