// `voxport transcribe`.
#include <unistd.h>

#include <algorithm>

#include "base/os/pipe.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/recognition_flags.h"
#include "cli/transcript_outputs.h"

namespace voxport {
namespace {

struct Shard {
  // Shard 0 is shard N, so that a job array may count from either.
  static Shard parse(const std::string& text) {
    const std::vector<std::string_view> parts = split(text, '/');
    const int64_t index = parts.size() == 2 ? parse_integer(parts[0]).value_or(-1) : -1;
    const int64_t count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
    if (count < 1 || index < 0 || index > count)
      fail_usage("--shard takes I/N with I up to N, such as 2/8, not '{}'", text);
    return {index == 0 ? count : index, count};
  }

  bool has(size_t position) const { return static_cast<int64_t>(position) % count == index - 1; }
  std::string name() const { return count == 1 ? "" : fmt("{}-of-{}", index, count); }

  int64_t index;
  int64_t count;
};

int parse_channel(const std::string& text) {
  if (text.empty()) return kMixedChannels;
  if (ascii_lower(text) == "each") return kEachChannel;
  const int64_t number = parse_integer(text).value_or(0);
  if (number < 1 || number > UINT16_MAX) fail_usage("--channel takes a number from 1, or each, not '{}'", text);
  return static_cast<int>(number);
}

// All that a transcript depends on, besides its model and recording. Records of outputs hold its digest, so a new
// option must add nothing at its default.
std::string settings_of(const TranscribeOptions& options, const AudioOptions& audio) {
  const RecognitionOptions& recognition = options.recognition;
  return fmt("{} {} {} {} {}\n{}\n{}\n{} {} {}", recognition.language, recognition.translate, recognition.itn,
             recognition.beam_size, options.vad, recognition.prompt, join(recognition.hotwords, "\t"), audio.channel,
             audio.raw_rate.value_or(0), audio.raw_channels) +
         (recognition.timestamps ? "" : "\nno timestamps") + (audio.track == 0 ? "" : fmt("\ntrack {}", audio.track));
}

// The files that this run has to do, from opening them to the list of those that failed.
class Run {
 public:
  Run(TranscriptOutputs& outputs, Console& console) : outputs_(&outputs), console_(&console) {}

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

  void transcribe(const SpeechToText& model, const TranscribeOptions& options, const AudioOptions& audio) {
    std::vector<Recording> recordings;
    recordings.reserve(files_.size());
    for (const PlannedFile& file : files_) {
      console_->throw_if_cancelled();
      recordings.push_back(file.input == kStandardStream ? Recording::from_descriptor("standard input", input_, audio)
                                                         : Recording::from_file(file.input, file.range, audio));
      recordings.back().language_hint = file.language;
    }
    try {
      model.transcribe(recordings, options, *console_,
                       {.segments_ready = std::bind_front(&Run::hear, this),
                        .finished = std::bind_front(&Run::finish, this),
                        .keeps_segments = false});
    } catch (const Error&) {
      save_unrepeatable();
      throw;
    }
  }

  const std::vector<std::string>& failed() const { return failed_; }

 private:
  void hear(size_t index, Transcript part) {
    part.file = files_[index].input.string();
    if (outputs_->is_live(files_[index])) return outputs_->print_live(part);
    for (Segment& segment : part.segments) heard_.add(std::move(segment));
    heard_.file = part.file;
    heard_.language = part.language;
    heard_.duration = part.duration;
  }

  void finish(const TranscribeResult& result) {
    const PlannedFile& file = files_[result.index];
    if (!result.error.empty()) {
      console_->error(result.error);
      save_unrepeatable();
    }
    Transcript transcript = std::exchange(heard_, {});
    transcript.file = file.input.string();
    transcript.language = result.transcript.language;
    transcript.duration = result.transcript.duration;
    transcript.warnings = result.transcript.warnings;
    const bool written = result.error.empty() && outputs_->write(file, transcript);
    if (!written || blocked_[result.index]) failed_.push_back(file.input.string());
    ++current_;
  }

  // Ctrl-C is how a live recording ends, and its sound cannot be had again.
  void save_unrepeatable() {
    if (heard_.segments.empty()) return;
    const PlannedFile& file = files_[current_];
    if (file.input != kStandardStream || file.output.empty()) return;
    attempt(*console_, [&] { outputs_->write_partial(file, heard_); });
  }

  std::vector<PlannedFile> files_;
  std::vector<bool> blocked_;  // Whether one of its outputs cannot be written.
  TranscriptOutputs* outputs_;
  Console* console_;
  Descriptor input_ = duplicate(STDIN_FILENO);
  size_t current_ = 0;
  Transcript heard_;  // Of the current file.
  std::vector<std::string> failed_;
};

class Transcribe final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("FILE", "", inputs_, "Audio or video files, folders, lists or manifests, or - for standard input")
        .many();
    flags.list("-f,--format", "NAMES", formats_, "Any of txt,json,jsonl,srt,vtt,tsv [as -o ends, else txt]")
        .comma_separated();
    flags.text("-o,--output", "PATH", output_, "A file; for several inputs, a folder");
    declare_model(flags, model_, kDefaultRecognitionModel);
    recognition_.declare(flags);
    flags.text("--channel", "N|each", channel_, "One channel, from 1, or all on one labelled timeline [mix them]");
    flags.integer("--track", "N", track_, "One audio track, from 1 [by language, else all with speech]")
        .within(1, kMostTracks);
    flags.integer("--raw-rate", "HZ", raw_rate_, "The input is 16-bit little-endian samples with no header")
        .within(kMinSampleRate, kMaxSampleRate);
    flags.integer("--raw-channels", "N", raw_channels_, "With --raw-rate [1]").within(1, 1024);
    run_.declare(flags);
    run_.declare_workers(flags);

    flags.integer("--line-width", "N", line_width_, "Characters in a line [42]").within(10, 500).group("SUBTITLES");
    flags.integer("--cue-lines", "N", cue_lines_, "Lines in a cue [2]").within(1, 10).group("SUBTITLES");
    flags.number("--cue-seconds", "X", cue_seconds_, "The longest that a cue stays [7]").group("SUBTITLES");

    flags.list("--list", "FILE", lists_, "A list of paths or a manifest of any name, or -").group("MANY FILES");
    flags.text("--shard", "I/N", shard_, "Do every Nth recording, from the Ith").group("MANY FILES");
    flags.toggle("--overwrite", overwrite_, "Do all again, and replace foreign and edited files").group("MANY FILES");
    flags.path("--failed-list", "FILE", failed_list_, "Write the paths that failed here").group("MANY FILES");
    declare_source(flags, model_);
  }

  void run(Console& console) override {
    const RunOptions run = run_.options();
    const AudioOptions audio = audio_options();
    const Shard shard = Shard::parse(shard_);
    refuse_to_replace_recording(failed_list_, "--failed-list");
    FilePlan plan = find_inputs(console);
    std::error_code unreadable;
    const bool many = inputs_.size() != 1 || !plan.side_inputs.empty() || fs::is_directory(inputs_[0], unreadable);
    TranscriptOutputs outputs({output_, formats_, subtitle_options(), shard.name(), overwrite_}, plan, many, console);
    TranscribeOptions options = recognition_.options();
    options.recognition.word_times = outputs.need_words();
    std::vector<std::string> failed;
    for (const auto& [name, error] : plan.unreadable) {
      console.error(error);
      failed.push_back(name);
    }
    if (plan.files.empty()) return report_failures(failed, failed.size(), console);

    const SpeechToText model(model_, run, console);
    outputs.set_recipe(model, settings_of(options, audio));
    Run work(outputs, console);
    size_t count = 0;
    size_t finished = 0;
    for (size_t position = 0; position < plan.files.size(); ++position) {
      if (!shard.has(position)) continue;
      ++count;
      if (!work.add(std::move(plan.files[position]))) ++finished;
    }
    if (finished > 0) {
      console.note(
          fmt("Skipping {} of {} recordings, finished earlier; --overwrite does them again.", finished, count));
    }
    work.transcribe(model, options, audio);
    failed.insert(failed.end(), work.failed().begin(), work.failed().end());
    report_failures(failed, count + plan.unreadable.size(), console);
  }

 private:
  FilePlan find_inputs(const Monitor& monitor) const {
    if (inputs_.empty() && lists_.empty()) fail_usage("name a FILE to transcribe; see voxport transcribe --help");
    if (std::ranges::count(inputs_, kStandardStream) + std::ranges::count(lists_, kStandardStream) > 1) {
      fail_usage("standard input can be read only once");
    }
    FilePlan plan(monitor);
    for (const std::string& input : inputs_) {
      is_recording_list(input, monitor) ? plan.add_list(input)
                                        : plan.add(input, raw_rate_ ? kRawRecordings : kRecordings);
    }
    for (const std::string& list : lists_) plan.add_list(list);
    return plan;
  }

  AudioOptions audio_options() const {
    if (raw_channels_ && !raw_rate_) fail_usage("--raw-channels is for --raw-rate");
    AudioOptions options{.channel = parse_channel(channel_),
                         .raw_channels = static_cast<int>(raw_channels_.value_or(1))};
    options.track = static_cast<int>(track_.value_or(0));
    if (raw_rate_) options.raw_rate = static_cast<int>(*raw_rate_);
    return options;
  }

  SubtitleOptions subtitle_options() const {
    const SubtitleOptions usual;
    return {static_cast<int>(line_width_.value_or(usual.line_width)),
            static_cast<int>(cue_lines_.value_or(usual.lines)), cue_seconds_.value_or(usual.seconds)};
  }

  void report_failures(const std::vector<std::string>& failed, size_t count, Console& console) const {
    if (count > 1 && !failed.empty()) {
      console.note(fmt("{} of {} recordings failed:\n  {}", failed.size(), count, join(failed, "\n  ")));
    }
    if (!failed_list_.empty()) write_file(failed_list_, failed.empty() ? "" : join(failed, "\n") + '\n');
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> lists_;
  std::string channel_;
  std::optional<int64_t> track_;
  std::optional<int64_t> raw_rate_;
  std::optional<int64_t> raw_channels_;
  std::string shard_ = "1/1";

  std::string output_;
  std::vector<std::string> formats_;
  std::optional<int64_t> line_width_;
  std::optional<int64_t> cue_lines_;
  std::optional<double> cue_seconds_;
  bool overwrite_ = false;
  fs::path failed_list_;

  ModelRequest model_;
  RecognitionFlags recognition_;
  RunFlags run_;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace voxport
