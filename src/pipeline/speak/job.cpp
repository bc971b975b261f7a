#include "pipeline/speak/job.h"

#include <algorithm>

#include "text/spoken/epub.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

constexpr InputKind kTextFiles{.extensions = ".epub .markdown .md .ssml .txt",
                               .name = ".txt, .md, .ssml or .epub file"};
// A book's markup may be many times its words.
constexpr uint64_t kMaxBookBytes = 4 * kMaxSpokenTextBytes;

// Turns the progress through each text into progress through all of them, by their files' sizes.
class JobProgress final : public Monitor {
 public:
  JobProgress(std::span<const PlannedFile> files, Monitor& outer) : outer_(&outer), has_several_(files.size() > 1) {
    for (const PlannedFile& file : files) total_ += size_of(file);
  }

  void begin(const PlannedFile& file) { current_ = size_of(file); }
  // A text that was skipped or failed took no time, so it must not count towards the speed.
  void end(bool was_spoken) { was_spoken ? done_ += current_ : total_ -= current_; }
  void finish() {
    if (has_several_ && done_ > 0) outer_->progress(kSpeakingTask, done_, done_, Unit::bytes);
  }

  void note(std::string_view message) override { outer_->note(message); }
  bool cancelled() const override { return outer_->cancelled(); }
  void progress(std::string_view task, double done, double total, Unit unit) override {
    if (task != kSpeakingTask || !has_several_) return outer_->progress(task, done, total, unit);
    const double reached = done_ + (current_ * done / total);
    if (reached < total_) outer_->progress(task, reached, total_, unit);
  }

 private:
  static double size_of(const PlannedFile& file) {
    std::error_code unknown;
    const uintmax_t bytes = fs::file_size(file.input, unknown);
    return unknown ? 0 : static_cast<double>(bytes);
  }

  Monitor* outer_;
  bool has_several_;
  double total_ = 0;
  double done_ = 0;
  double current_ = 0;
};

// So that "2 Fog" comes before "10 Rain".
std::string with_padded_numbers(const PlannedFile& file) {
  static const Pattern number("[0-9]++");
  return number.replace(repair_utf8(file.input.native()), [](const Match& match) { return fmt("{:0>20}", match[0]); });
}

}  // namespace

const OptionTable<SpeakJobOptions>& speak_job_options() {
  using Options = SpeakJobOptions;
  static const auto table =
      OptionTable<Options>{
          option("overwrite", &Options::overwrite, "In a folder, make all again, and replace foreign and edited files")
              .same_result()}
          .include(&Options::speak, speak_options());
  return table;
}

SpeakJob::SpeakJob(SpeakJobPaths paths, const NamedOptions& options, JobMonitor& monitor)
    : paths_(std::move(paths)), options_(speak_job_options().read(options)), monitor_(&monitor), plan_(monitor) {
  const std::vector<std::string>& inputs = paths_.inputs;
  const bool prints = paths_.output == kStandardStream;
  if (std::ranges::count(inputs, kStandardStream) > 1) fail_usage("standard input can be read only once");
  const fs::path output = paths_.output;
  const std::string extension = output.has_extension() ? ascii_lower(output.extension().string().substr(1)) : "";
  std::error_code unreadable;
  const bool many = inputs.size() != 1 || fs::is_directory(inputs[0], unreadable);
  joins_ = many &&
           (options.contains("format") ? options_.speak.is_audiobook && (prints || extension == "m4b")
                                       : extension == "m4b") &&
           !fs::is_directory(output, unreadable);
  to_folder_ = writes_to_folder(paths_.output, many && !joins_, audio_format(extension).has_value());
  if (!options.contains("format") && !to_folder_ && (prints || !extension.empty())) {
    set_speech_format(options_.speak, prints ? "pcm" : extension);
  }

  plan_.side_inputs = files_named_by(options_.speak);
  for (const std::string& input : inputs) {
    const auto known = std::ssize(plan_.files);
    plan_.add(input, kTextFiles);
    if (joins_) std::ranges::stable_sort(plan_.files.begin() + known, plan_.files.end(), {}, with_padded_numbers);
  }
  // As it was given, since "raw" and "pcm" are one format.
  const std::string format = options.contains("format") ? ascii_lower(options.at("format").back()) : "wav";
  to_folder_ ? plan_.write_into_folder(output, format) : plan_.write_to_file(paths_.output);
  std::vector<fs::path> outputs(plan_.files.size());
  std::ranges::transform(plan_.files, outputs.begin(), &PlannedFile::output);
  for (const PlannedFile& file : plan_.files) {
    if (!options_.speak.subtitles.empty()) outputs.push_back(subtitles_file(options_.speak, file.output));
  }
  plan_.protect_inputs(outputs);
  if (to_folder_ && !options_.speak.subtitles.empty() && !has_subtitles_beside(options_.speak))
    fail_option("subtitles",
                "in a folder each text gets its own captions, so give only their format, as in `subtitles=srt`");
  if (prints && plan_.files.size() > 1 && !joins_) {
    fail_usage("several texts cannot share standard output; give a folder as `output`");
  }
}

JobReport SpeakJob::run(const SpeakJobModel& model) const {
  JobReport report{.inputs = plan_.unreadable.size() + plan_.files.size()};
  for (const auto& [name, error] : plan_.unreadable) {
    monitor_->error(error);
    report.failed.push_back(name);
  }
  if (joins_) {
    // A book without one of its chapters is not whole.
    if (report.failed.empty() && !speak(plan_.files, model, *monitor_)) report.failed.push_back(paths_.output);
    return report;
  }
  JobProgress progress(plan_.files, *monitor_);
  for (const PlannedFile& file : plan_.files) {
    monitor_->throw_if_cancelled();
    progress.begin(file);
    const std::optional<bool> skipped = speak({&file, 1}, model, progress);
    progress.end(skipped == false);
    if (!skipped) report.failed.push_back(file.input.string());
    if (skipped == true) ++report.skipped;
  }
  progress.finish();
  if (report.skipped > 0) monitor_->note(fmt("{} of {} files were there already.", report.skipped, plan_.files.size()));
  return report;
}

std::string SpeakJob::name_of(const PlannedFile& file) const {
  if (file.input != kStandardStream) return file.input.string();
  return paths_.text ? "the text" : "standard input";
}

Manuscript::Part SpeakJob::read(const PlannedFile& file) const {
  if (paths_.text) return {.name = file.output.stem().string(), .text = decode_text(*paths_.text)};
  Manuscript::Part part{.name = (file.input == kStandardStream ? file.output : file.input).stem().string()};
  if (ascii_lower(file.input.extension().string()) == ".epub") {
    part.book = read_epub(Bytes::map(file.input), kMaxBookBytes, *monitor_);
  } else {
    part.text = read_text_input(file.input.string(), kMaxSpokenTextBytes);
  }
  return part;
}

std::optional<bool> SpeakJob::speak(std::span<const PlannedFile> files, const SpeakJobModel& model,
                                    Monitor& progress) const {
  const PlannedFile& file = files.front();
  std::string name;
  const auto works = [&](const std::function<void()>& action) {
    return attempt(*monitor_, [&] { with_context(fmt("cannot speak {}", name), action); });
  };
  Manuscript text;
  for (const PlannedFile& each : files) {
    name = name_of(each);
    if (!works([&] { text.parts.push_back(read(each)); })) return std::nullopt;
  }
  if (files.size() > 1) {
    name = join(paths_.inputs);
    text.name = file.output.stem().string();
  }
  if (!works([&] { check_text(text); })) return std::nullopt;

  model.prepare(options_.speak);
  SpeakReport report;
  if (file.output.empty()) {
    report = model.to_sink(text, options_.speak, {.append = [&](std::string_view bytes) { monitor_->print(bytes); }},
                           progress);
  } else {
    const SpeechFile output{.path = file.output, .skip_if_done = to_folder_, .overwrite = options_.overwrite};
    if (!works([&] { report = model.to_file(text, options_.speak, output, progress); })) return std::nullopt;
  }
  for (const std::string& warning : report.warnings()) monitor_->note(to_folder_ ? name + ": " + warning : warning);
  return report.skipped;
}

}  // namespace voxport
