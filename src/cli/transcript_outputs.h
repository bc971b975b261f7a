// Where the transcripts of one `transcribe` go: standard output, a file or a folder, in one format or several.
#pragma once

#include "api/speech_to_text.h"
#include "cli/console.h"
#include "cli/file_plan.h"
#include "cli/finished_record.h"

namespace voxport {

struct OutputRequest {
  std::string path;                  // As typed; empty for standard output.
  std::vector<std::string> formats;  // None to go by the path.
  SubtitleOptions subtitles;
  std::string shard;
};

class TranscriptOutputs {
 public:
  // Gives each of the plan's files its output. `many` tells that the arguments could have named more than one. Throws
  // if the request makes no sense or cannot be written.
  TranscriptOutputs(const OutputRequest& request, FilePlan& plan, bool many, Console& console);

  bool need_words() const;
  // Whether the file is printed while it is heard.
  bool is_live(const PlannedFile& file) const;

  // `settings` are the model and its options. Needed before the following.
  void set_settings(std::string settings) { settings_ = std::move(settings); }
  bool are_finished(const PlannedFile& file) const;

  void print_live(const Transcript& part);
  void write(const PlannedFile& file, const Transcript& transcript);
  // Beside the outputs, as talk.partial.srt.
  void write_partial(const PlannedFile& file, const Transcript& transcript);

 private:
  fs::path path_of(const PlannedFile& file, TranscriptFormat format) const;
  std::string recipe_of(const PlannedFile& file, TranscriptFormat format) const;

  Console* console_;
  std::vector<TranscriptFormat> formats_;
  SubtitleOptions subtitles_;
  LiveRenderer live_;
  std::optional<FinishedRecord> record_;  // For a folder.
  std::string settings_;
  // What each recording was before it was read, so that one that grew meanwhile does not count as finished.
  std::map<fs::path, std::string> stamps_;
};

}  // namespace voxport
