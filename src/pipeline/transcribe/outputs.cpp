#include "pipeline/transcribe/outputs.h"

#include <algorithm>

namespace voxport {
namespace {

const std::string& extension_of(TranscriptFormat format) {
  return transcript_format_names()[static_cast<size_t>(format)];
}

std::optional<TranscriptFormat> format_of_name(const fs::path& file) {
  const std::string extension = file.extension().string();
  return extension.empty() ? std::nullopt : transcript_format(extension.substr(1));
}

bool is_printed(const OutputRequest& request) { return request.path.empty() || request.path == kStandardStream; }

bool is_folder(const OutputRequest& request, bool many) {
  const bool names_a_format = format_of_name(request.path).has_value();
  return writes_to_folder(request.path, many || (request.formats.size() > 1 && !names_a_format), names_a_format);
}

std::vector<TranscriptFormat> asked_formats(const OutputRequest& request, bool many) {
  const TranscriptFormat usual = request.is_only_turns ? TranscriptFormat::rttm : TranscriptFormat::txt;
  if (!is_printed(request)) refuse_to_replace_recording(request.path, "output");
  if (!request.formats.empty()) return request.formats;
  if (is_folder(request, many)) return {usual};
  const fs::path file = request.path;
  const std::optional<TranscriptFormat> format = format_of_name(file);
  std::error_code absent;
  if (!format && file.has_extension() && !fs::is_other(file, absent)) {
    fail_usage("cannot write a {} file; let `output` end in, or `format` name, one of: {}", file.extension(),
               join(transcript_format_names()));
  }
  return {format.value_or(usual)};
}

std::vector<TranscriptFormat> formats_of(const OutputRequest& request, bool many) {
  using enum TranscriptFormat;
  std::vector<TranscriptFormat> formats = asked_formats(request, many);
  for (const TranscriptFormat format : formats) {
    if (request.is_only_turns && format != rttm && format != json && format != jsonl)
      fail_usage("turns are written as rttm, json or jsonl; for {}, use transcribe with `diarize`",
                 extension_of(format));
  }
  return formats;
}

bool is_subtitles(TranscriptFormat format) {
  return format == TranscriptFormat::srt || format == TranscriptFormat::vtt;
}

std::string stamp_of(const fs::path& recording) {
  std::error_code unreadable;
  const auto changed = static_cast<int64_t>(fs::last_write_time(recording, unreadable).time_since_epoch().count());
  return fmt("{} {} {}", fs::canonical(recording, unreadable), fs::file_size(recording, unreadable), changed);
}

}  // namespace

void refuse_to_replace_recording(const fs::path& file, std::string_view option) {
  if (is_recording(file))
    fail_usage("{} is a recording, which text must not replace; choose another `{}`", file, option);
}

TranscriptOutputs::TranscriptOutputs(const OutputRequest& request, FilePlan& plan, bool many, JobMonitor& monitor)
    : monitor_(&monitor),
      formats_(formats_of(request, many)),
      subtitles_(request.subtitles),
      live_(formats_[0], subtitles_),
      overwrite_(request.overwrite),
      is_only_turns_(request.is_only_turns) {
  if (is_printed(request) && formats_.size() > 1) {
    fail_usage("several formats cannot share standard output; give a folder as `output`");
  }
  if (is_printed(request) && plan.files.size() > 1 &&
      (is_subtitles(formats_[0]) || formats_[0] == TranscriptFormat::tsv)) {
    fail_usage("several recordings cannot share one {} file; give a folder as `output`", extension_of(formats_[0]));
  }
  if (is_folder(request, many)) {
    plan.write_into_folder(request.path, extension_of(formats_[0]));
    version1_.emplace(request.path);
  } else {
    plan.write_to_file(request.path);
    named_ = request.path;
  }
  if (named_.empty() ? !is_printed(request) : formats_.size() > 1) record_.emplace(request.shard);
  std::vector<fs::path> paths;
  for (const PlannedFile& file : plan.files) {
    monitor.throw_if_cancelled();
    if (record_ && !stamps_.contains(file.input)) stamps_[file.input] = stamp_of(file.input);
    for (const TranscriptFormat format : formats_) paths.push_back(path_of(file, format));
  }
  plan.protect_inputs(paths);
}

bool TranscriptOutputs::need_words() const { return std::ranges::any_of(formats_, needs_words); }

bool TranscriptOutputs::need_speakers() const { return std::ranges::count(formats_, TranscriptFormat::rttm) > 0; }

bool TranscriptOutputs::is_live(const PlannedFile& file) const {
  return file.input == kStandardStream && file.output.empty() && formats_[0] != TranscriptFormat::json &&
         !need_speakers() && !is_only_turns_;
}

fs::path TranscriptOutputs::path_of(const PlannedFile& file, TranscriptFormat format) const {
  return formats_.size() == 1 ? file.output : fs::path(file.output).replace_extension(extension_of(format));
}

void TranscriptOutputs::set_settings(const std::function<std::string()>& settings,
                                     const std::function<std::string()>& settings_v1) {
  if (record_) settings_ = {settings(), subtitle_options().resume_key(subtitles_)};
  if (version1_ && !version1_->empty()) {
    version1_settings_ = {settings_v1(), version1_subtitle_options(subtitle_options().affecting_result(subtitles_))};
  }
}

std::string TranscriptOutputs::recipe_of(const Settings& settings, const PlannedFile& file,
                                         TranscriptFormat format) const {
  return fmt("{}\n{}\n{} {} {}\n{}", settings.transcript, stamps_.at(file.input), file.range.offset,
             file.range.duration.value_or(0), file.language, is_subtitles(format) ? settings.subtitles : "");
}

bool TranscriptOutputs::needs_work(const PlannedFile& file, TranscriptFormat format) {
  const fs::path path = path_of(file, format);
  if (overwrite_ || !is_recorded(path)) return true;
  const OutputState state = record_->examine(path, recipe_of(settings_, file, format), *monitor_, [&] {
    return version1_ ? version1_->find(path, recipe_of(version1_settings_, file, format)) : std::nullopt;
  });
  if (state == OutputState::absent || state == OutputState::outdated) return true;
  if (state == OutputState::foreign) fail_to_replace(path, state);
  std::error_code unreadable;
  // A pipe gives other sound each time, and only once, so its transcript must not be refused afterwards.
  const bool is_pipe = file.input == kStandardStream || fs::is_other(file.input, unreadable);
  if (is_pipe && state != OutputState::finished) fail_to_replace(path, state);
  if (is_pipe) return true;
  if (state == OutputState::edited) note_edit(path, *monitor_);
  // After a touch or a move the transcript comes out as before, which shows that the edit still stands for it.
  return state == OutputState::edited_outdated;
}

TranscriptOutputs::Survey TranscriptOutputs::survey(const PlannedFile& file) {
  Survey survey;
  for (const TranscriptFormat format : formats_) {
    monitor_->throw_if_cancelled();
    std::optional<bool> wanted;
    attempt(*monitor_, [&] { wanted = needs_work(file, format); });
    survey.blocked |= !wanted;
    survey.needs_work |= wanted == true;
    if (wanted != true) left_alone_.insert(path_of(file, format));
  }
  return survey;
}

void TranscriptOutputs::print_live(const Transcript& part) { monitor_->print(live_.add(part)); }

bool TranscriptOutputs::write(const PlannedFile& file, const Transcript& transcript) {
  // Where standard output fails, it would for every file.
  if (file.output.empty()) {
    monitor_->print(is_live(file) ? live_.finish(transcript) : render(transcript, formats_[0], subtitles_));
    return true;
  }
  size_t failures = 0;
  for (const TranscriptFormat format : formats_) {
    const fs::path path = path_of(file, format);
    if (left_alone_.contains(path)) continue;
    const bool written = attempt(*monitor_, [&] {
      const std::string text = render(transcript, format, subtitles_);
      is_recorded(path) ? record_->write(path, text, recipe_of(settings_, file, format), overwrite_, *monitor_)
                        : write_file(path, text);
    });
    failures += written ? 0 : 1;
  }
  return failures == 0;
}

void TranscriptOutputs::write_partial(const PlannedFile& file, const Transcript& transcript) {
  for (const TranscriptFormat format : formats_) {
    fs::path path = path_of(file, format).replace_extension("partial." + extension_of(format));
    for (int number = 2; fs::exists(fs::symlink_status(path)); ++number) {
      path = path_of(file, format).replace_extension(fmt("partial.{}.{}", number, extension_of(format)));
    }
    write_file(path, render(transcript, format, subtitles_));
    monitor_->note(fmt("What was transcribed so far is in {}.", path));
  }
}

}  // namespace voxport
