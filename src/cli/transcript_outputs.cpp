#include "cli/transcript_outputs.h"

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

std::vector<TranscriptFormat> formats_of(const OutputRequest& request, bool many) {
  std::vector<TranscriptFormat> formats;
  for (const std::string& name : request.formats) {
    const TranscriptFormat format = parse_transcript_format(name);
    if (std::ranges::count(formats, format) == 0) formats.push_back(format);
  }
  if (!formats.empty()) return formats;
  return {is_folder(request, many) ? TranscriptFormat::txt
                                   : format_of_name(request.path).value_or(TranscriptFormat::txt)};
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

TranscriptOutputs::TranscriptOutputs(const OutputRequest& request, FilePlan& plan, bool many, Console& console)
    : console_(&console),
      formats_(formats_of(request, many)),
      subtitles_(request.subtitles),
      live_(formats_[0], subtitles_) {
  subtitles_.check();
  if (is_printed(request) && formats_.size() > 1) {
    fail_usage("several formats cannot share standard output; give a folder with -o");
  }
  if (is_printed(request) && plan.files.size() > 1 &&
      (is_subtitles(formats_[0]) || formats_[0] == TranscriptFormat::tsv)) {
    fail_usage("several recordings cannot share one {} file; give a folder with -o", extension_of(formats_[0]));
  }
  if (is_folder(request, many)) {
    plan.write_into_folder(request.path, extension_of(formats_[0]));
    record_.emplace(request.path, request.shard);
    for (const PlannedFile& file : plan.files) stamps_[file.input] = stamp_of(file.input);
  } else {
    plan.write_to_file(request.path);
  }
  std::vector<fs::path> paths;
  for (const PlannedFile& file : plan.files) {
    for (const TranscriptFormat format : formats_) paths.push_back(path_of(file, format));
  }
  plan.protect_inputs(paths);
}

bool TranscriptOutputs::need_words() const { return std::ranges::any_of(formats_, needs_words); }

bool TranscriptOutputs::is_live(const PlannedFile& file) const {
  return file.input == kStandardStream && file.output.empty() && formats_[0] != TranscriptFormat::json;
}

fs::path TranscriptOutputs::path_of(const PlannedFile& file, TranscriptFormat format) const {
  return formats_.size() == 1 ? file.output : fs::path(file.output).replace_extension(extension_of(format));
}

std::string TranscriptOutputs::recipe_of(const PlannedFile& file, TranscriptFormat format) const {
  return fmt("{}\n{}\n{} {} {}\n{}", settings_, stamps_.at(file.input), file.range.offset,
             file.range.duration.value_or(0), file.language,
             is_subtitles(format) ? fmt("{} {} {}", subtitles_.line_width, subtitles_.lines, subtitles_.seconds) : "");
}

bool TranscriptOutputs::are_finished(const PlannedFile& file) const {
  std::error_code unreadable;
  if (!record_ || file.input == kStandardStream || !fs::is_regular_file(file.input, unreadable)) return false;
  return std::ranges::all_of(
      formats_, [&](TranscriptFormat format) { return record_->has(path_of(file, format), recipe_of(file, format)); });
}

void TranscriptOutputs::print_live(const Transcript& part) { console_->print(live_.add(part)); }

void TranscriptOutputs::write(const PlannedFile& file, const Transcript& transcript) {
  if (is_live(file)) return console_->print(live_.finish(transcript));
  for (const TranscriptFormat format : formats_) {
    const std::string text = render(transcript, format, subtitles_);
    if (file.output.empty()) {
      console_->print(text);
    } else if (record_) {
      record_->write(path_of(file, format), text, recipe_of(file, format));
    } else {
      write_file(path_of(file, format), text);
    }
  }
}

void TranscriptOutputs::write_partial(const PlannedFile& file, const Transcript& transcript) {
  for (const TranscriptFormat format : formats_) {
    const fs::path path = path_of(file, format).replace_extension("partial." + extension_of(format));
    write_file(path, render(transcript, format, subtitles_));
    console_->note(fmt("What was heard so far is in {}.", path));
  }
}

}  // namespace voxport
