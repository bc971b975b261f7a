#include "pipeline/transcribe/job.h"

#include <algorithm>

#include "base/os/standard_streams.h"

namespace voxport {
namespace {

void add_formats(TranscribeJobOptions& options, std::string_view names) {
  for (const std::string_view name : split(names, ',')) {
    const TranscriptFormat format = parse_transcript_format(trim(name));
    if (std::ranges::count(options.formats, format) == 0) options.formats.push_back(format);
  }
}

OptionValues format_names(const TranscribeJobOptions& options) {
  OptionValues names;
  for (const TranscriptFormat format : options.formats) {
    names.push_back(transcript_format_names()[static_cast<size_t>(format)]);
  }
  return names;
}

// Shard 0 is shard N, so that a job array may count from either.
void set_shard(TranscribeJobOptions& options, std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const int64_t index = parts.size() == 2 ? parse_integer(parts[0]).value_or(-1) : -1;
  const int64_t count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (count < 1 || index < 0 || index > count) {
    fail_option("shard", "`shard` takes I/N with I up to N, such as 2/8, not '{}'", text);
  }
  options.shard = {index == 0 ? count : index, count};
}

OptionValues shard_text(const TranscribeJobOptions& options) {
  return {fmt("{}/{}", options.shard.index, options.shard.count)};
}

FilePlan find_inputs(const TranscribeJobPaths& paths, const AudioOptions& audio, const Monitor& monitor) {
  check_options(audio);
  if (std::ranges::count(paths.inputs, kStandardStream) + std::ranges::count(paths.lists, kStandardStream) > 1) {
    fail_usage("standard input can be read only once");
  }
  FilePlan plan(monitor);
  for (const std::string& input : paths.inputs) {
    is_recording_list(input, monitor) ? plan.add_list(input)
                                      : plan.add(input, audio.raw_rate ? kRawRecordings : kRecordings);
  }
  for (const std::string& list : paths.lists) plan.add_list(list);
  if (paths.aligned_text.empty()) return plan;
  if (plan.files.size() > 1) fail_usage("{} stands for several recordings, and a text is of one", paths.inputs[0]);
  if (paths.aligned_text != kStandardStream) plan.side_inputs.emplace_back(paths.aligned_text);
  return plan;
}

bool may_be_many(const TranscribeJobPaths& paths, const FilePlan& plan) {
  if (!paths.aligned_text.empty()) return false;
  std::error_code unreadable;
  return paths.inputs.size() != 1 || !plan.side_inputs.empty() || fs::is_directory(paths.inputs[0], unreadable);
}

OutputRequest output_request(const std::string& output, const TranscribeJobOptions& options) {
  const Shard& shard = options.shard;
  return {.path = output,
          .formats = options.formats,
          .subtitles = options.subtitles,
          .shard = shard.count == 1 ? "" : fmt("{}-of-{}", shard.index, shard.count),
          .overwrite = options.overwrite,
          .is_only_turns = options.is_only_turns};
}

// The files that this run has to do, from opening them to the list of those that failed.
class JobFiles {
 public:
  JobFiles(TranscriptOutputs& outputs, JobMonitor& monitor) : outputs_(&outputs), monitor_(&monitor) {}

  // False if it was finished earlier.
  bool add(PlannedFile file) {
    const TranscriptOutputs::Survey survey = outputs_->survey(file);
    if (survey.needs_work) {
      files_.push_back(std::move(file));
      blocked_.push_back(survey.blocked);
    } else if (survey.blocked) {
      failed_.push_back(file.input.string());
    }
    return survey.needs_work || survey.blocked;
  }

  void transcribe(const TranscribeFunction& model, const TranscribeOptions& options, const AudioOptions& audio,
                  const std::optional<std::string>& microphone) {
    std::vector<Recording> recordings;
    recordings.reserve(files_.size());
    for (const PlannedFile& file : files_) {
      monitor_->throw_if_cancelled();
      recordings.push_back(file.input == kStandardStream ? Recording::from_descriptor("standard input", input_, audio)
                                                         : Recording::from_file(file.input, file.range, audio));
      if (microphone) recordings.back() = Recording::from_microphone(*microphone);
      recordings.back().language_hint = file.language;
    }
    try {
      model(recordings, options, *monitor_,
            {.segments_ready = std::bind_front(&JobFiles::add_part, this),
             .finished = std::bind_front(&JobFiles::finish, this),
             .keeps_segments = false});
    } catch (const Error&) {
      save_unrepeatable();
      throw;
    }
  }

  const std::vector<std::string>& failed() const { return failed_; }

 private:
  void add_part(size_t index, Transcript part) {
    part.file = files_[index].input.string();
    if (outputs_->is_live(files_[index])) return outputs_->print_live(part);
    for (Segment& segment : part.segments) so_far_.add(std::move(segment));
    so_far_.file = part.file;
    so_far_.language = part.language;
    so_far_.duration = part.duration;
    so_far_.turns = std::move(part.turns);
  }

  void finish(const TranscribeResult& result) {
    const PlannedFile& file = files_[result.index];
    if (!result.error.empty()) {
      monitor_->error(result.error);
      save_unrepeatable();
    }
    Transcript transcript = result.transcript;
    transcript.file = file.input.string();
    transcript.text = std::move(so_far_.text);
    transcript.segments = std::move(so_far_.segments);
    so_far_ = {};
    const bool written = result.error.empty() && outputs_->write(file, transcript);
    if (!written || blocked_[result.index]) failed_.push_back(file.input.string());
    ++current_;
  }

  // Ctrl-C is how a live recording ends, and its sound cannot be had again.
  void save_unrepeatable() {
    if (so_far_.segments.empty()) return;
    const PlannedFile& file = files_[current_];
    if (file.input != kStandardStream || file.output.empty()) return;
    attempt(*monitor_, [&] { outputs_->write_partial(file, so_far_); });
  }

  std::vector<PlannedFile> files_;
  std::vector<bool> blocked_;  // Whether one of its outputs cannot be written.
  TranscriptOutputs* outputs_;
  JobMonitor* monitor_;
  Descriptor input_ = standard_input();
  size_t current_ = 0;
  Transcript so_far_;  // Of the current file.
  std::vector<std::string> failed_;
};

}  // namespace

const OptionTable<TranscribeJobOptions>& transcribe_job_options() {
  using Options = TranscribeJobOptions;
  static const auto table =
      OptionTable<Options>{
          option<Options>("format", "Any of " + join(transcript_format_names(), ","), add_formats, format_names)
              .list()
              .letter('f')
              .placeholder("NAMES")
              .choices(transcript_format_names())
              .by_default("as the output's name ends, else txt")
              // Each format has a file of its own.
              .same_result()}
          .include(&Options::transcribe, transcribe_options())
          .include(&Options::audio, audio_options())
          .include(&Options::subtitles, subtitle_options())
          .add({
              option<Options>("shard", "Do every Nth recording, from the Ith", set_shard, shard_text)
                  .placeholder("I/N")
                  .heading("Many files")
                  .same_result(),
              option("overwrite", &Options::overwrite, "Do all again, and replace foreign and edited files")
                  .heading("Many files")
                  .same_result(),
          });
  return table;
}

TranscribeJob::TranscribeJob(const TranscribeJobPaths& paths, TranscribeJobOptions options, JobMonitor& monitor)
    : options_(std::move(options)),
      microphone_(paths.microphone),
      monitor_(&monitor),
      plan_(find_inputs(paths, options_.audio, monitor)),
      outputs_(output_request(paths.output, options_), plan_, may_be_many(paths, plan_), monitor),
      report_{.inputs = plan_.unreadable.size()} {
  options_.transcribe.speakers.diarize |= outputs_.need_speakers();
  options_.transcribe.speakers.check();
  for (const KnownSpeaker& known : options_.transcribe.speakers.known) {
    if (std::error_code unreadable; !fs::is_regular_file(known.file, unreadable))
      fail_option("known_speaker", "there is no file {} for the voice of {}", known.file, known.name);
  }
  for (const auto& [name, error] : plan_.unreadable) {
    monitor.error(error);
    report_.failed.push_back(name);
  }
}

void TranscribeJob::run(const TranscribeFunction& transcribe, const ModelIdentity& identity) {
  outputs_.set_settings(
      [&] {
        return fmt("{}\n{}{}", identity.current(), transcribe_options().resume_key(options_.transcribe),
                   audio_options().resume_key(options_.audio));
      },
      [&] {
        NamedOptions named = transcribe_options().affecting_result(options_.transcribe);
        named.merge(audio_options().affecting_result(options_.audio));
        return fmt("{}\n{}", identity.version1(), version1_transcript_options(std::move(named)));
      });
  // After the settings: asking for one more format must not outdate the files of the others.
  options_.transcribe.recognition.word_times |= outputs_.need_words();

  JobFiles files(outputs_, *monitor_);
  size_t count = 0;
  for (size_t position = options_.shard.index - 1; position < plan_.files.size(); position += options_.shard.count) {
    ++count;
    if (!files.add(std::move(plan_.files[position]))) ++report_.skipped;
  }
  report_.inputs += count;
  if (report_.skipped > 0) {
    monitor_->note(
        fmt("Skipping {} of {} recordings, finished earlier; `overwrite` does them again.", report_.skipped, count));
  }
  files.transcribe(transcribe, options_.transcribe, options_.audio, microphone_);
  report_.failed.insert(report_.failed.end(), files.failed().begin(), files.failed().end());
}

}  // namespace voxport
