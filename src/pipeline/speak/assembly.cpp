#include "pipeline/speak/assembly.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/tensors/npz.h"
#include "pipeline/transcribe/transcript_format.h"

namespace voxport {

Assembly::Assembly(const Script& script, const SpeakOptions& options, int rate, const ByteSink& sink,
                   const fs::path& folder, Monitor& monitor)
    : report{.ignored = script.ignored},
      script_(script),
      options_(options),
      rate_(rate),
      sink_(sink),
      chapter_(script.book.title.empty() ? "1" : script.book.title),
      book_{script.book.title, script.book.author, script.book.cover} {
  if (options.is_audiobook || options.loudness) master_.emplace(rate, folder, monitor);
}

void Assembly::add_unsaid(std::u32string_view characters) {
  for (const char32_t character : characters) {
    if (unsaid_.insert(character).second) report.unsaid += character;
  }
}

void Assembly::write(std::span<const int16_t> samples) {
  master_ ? master_->write(samples) : encoder_->write(samples);
  written_ += std::ssize(samples);
}

void Assembly::write_silence(double seconds) {
  if (seconds > 0) write(std::vector<int16_t>(std::lround(seconds / options_.synthesis.speed * rate_)));
}

std::unique_ptr<AudioEncoder> Assembly::open_encoder(const ByteSink& sink) const {
  return AudioEncoder::open(options_.format, rate_, sink, {.kilobits = options_.bitrate});
}

void Assembly::begin_line() {
  if (!std::exchange(has_begun_, true)) {
    if (options_.before_audio) options_.before_audio(report);
    if (!master_) encoder_ = open_encoder(sink_);
    pause_ = script_.lines.front().pause_before;
  }
  const int64_t before = written_;
  write_silence(std::exchange(pause_, 0));
  // A player that jumps to a chapter should not land on its first sound.
  const int64_t mark = before == 0 ? 0 : std::max(before, written_ - (rate_ / 4));
  if (!chapter_.empty()) book_.chapters.push_back({std::exchange(chapter_, {}), mark});
}

void Assembly::stream(const ScriptLine& line, std::span<const float> samples) {
  if (streamed_ == 0) {
    pause_ = std::max(pause_, line.pause_before);
    if (!line.chapter.empty()) chapter_ = line.chapter;
  }
  if (samples.empty()) return;
  if (streamed_ == 0) begin_line();
  write(to_pcm16(samples));
  streamed_ += samples.size();
}

void Assembly::add(const ScriptLine& line, const Speech& speech) {
  add_unsaid(speech.unsaid);
  if (speech.ending != Ending::finished) report.cut_off.emplace_back(line.utterance.text, speech.ending);
  if (speech.spectrogram && speech.spectrogram.count() > 0) {
    const std::span<const float> values = speech.spectrogram.values<float>();
    frames_.insert(frames_.end(), values.begin(), values.end());
    bins_ = speech.spectrogram.size(-1);
  }
  stream(line, std::span(speech.samples).subspan(streamed_));
  streamed_ = 0;
  if (!options_.subtitles.empty()) captions_.add(line, speech, written_ - std::ssize(speech.samples), rate_);
}

void Assembly::finish_audio() {
  write_silence(script_.pause_after);
  if (!master_) return encoder_->finish();
  if (options_.loudness && options_.is_audiobook) {
    master_->set_m4b_loudness(*options_.loudness, options_.bitrate);
  } else if (options_.loudness) {
    const AudioFormat format = options_.format;
    const bool is_lossless = format == AudioFormat::wav || format == AudioFormat::flac || format == AudioFormat::pcm;
    master_->set_loudness(*options_.loudness,
                          is_lossless ? Master::OpenEncoder() : std::bind_front(&Assembly::open_encoder, this));
  }
  options_.is_audiobook ? master_->make_m4b(book_, options_.bitrate, sink_) : master_->encode(*open_encoder(sink_));
}

void Assembly::finish() {
  if (has_begun_) return finish_audio();
  if (is_empty()) {
    if (options_.before_audio) options_.before_audio(report);
    std::string why = list_characters(report.unsaid);
    if (why.empty() && !report.cut_off.empty()) why = describe(report.cut_off[0].second);
    throw NothingToSay(fmt("this model can say nothing of the text{}{}", why.empty() ? "" : ": ", why));
  }
  sink_.append(npy_bytes(Tensor::of<float>(frames_, {std::ssize(frames_) / bins_, bins_})));
}

std::string Assembly::subtitles(const fs::path& file) {
  return render(captions_.finish(static_cast<double>(written_) / rate_),
                parse_transcript_format(file.extension().string().substr(1)));
}

}  // namespace voxport
