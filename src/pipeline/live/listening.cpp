#include "pipeline/live/listening.h"

namespace voxport {
namespace {

class Listening {
 public:
  Listening(const Transcriber& transcriber, const TranscribeOptions& options, const ShowLiveEvent& show,
            std::function<void(const Transcript&)> add_part)
      : session_(transcriber, {options}), show_(show), add_part_(std::move(add_part)) {}

  Transcript run(const Recording& recording, const std::string& language, Monitor& monitor) {
    whole_.file = recording.name;
    const std::unique_ptr<AudioSource> source = recording.open(monitor);
    if (source->separate(language).size() > 1)
      fail_usage("live words are of one channel of one track; choose it with `channel` or `track`");
    try {
      read(*source, monitor);
    } catch (const Error&) {
      // A reader that has gone needs no more.
      if (!is_showing_) finish();
      throw;
    }
    finish();
    for (const Warning& warning : source->warnings()) whole_.warnings.push_back(warning);
    return whole_;
  }

 private:
  void read(AudioSource& source, const Monitor& monitor) {
    for (;; deliver()) {
      session_.wait(session_.is_full() ? LiveSession::kMoment : std::chrono::milliseconds(0));
      monitor.throw_if_cancelled();
      if (session_.is_full() || !source.ready()) continue;
      const std::span<const float> samples = source.read();
      monitor.throw_if_cancelled();  // An interrupt also ends ffmpeg.
      if (samples.empty()) return;
      session_.push(samples, kRecognizerSampleRate);
    }
  }

  void finish() {
    for (session_.end_utterance(); !session_.is_idle(); deliver()) session_.wait(LiveSession::kMoment);
    deliver();
    whole_.duration = session_.seconds();
  }

  void deliver() {
    is_showing_ = true;
    for (LiveEvent& event : session_.take_events()) {
      show_(event);
      Segment& segment = event.segment;
      if (event.kind == LiveEvent::Kind::warning) whole_.warnings.push_back({segment.start, segment.end, segment.text});
      if (event.kind != LiveEvent::Kind::utterance || segment.text.empty()) continue;
      if (whole_.language.empty()) whole_.language = segment.language;
      Transcript part{.file = whole_.file, .language = whole_.language, .duration = segment.end};
      for (Segment& sentence : split_at_sentences(segment)) part.add(std::move(sentence));
      add_part_(part);
    }
    is_showing_ = false;
  }

  LiveSession session_;
  const ShowLiveEvent& show_;
  std::function<void(const Transcript&)> add_part_;
  Transcript whole_;  // Without its segments.
  bool is_showing_ = false;
};

}  // namespace

TranscribeFunction listening(const Transcriber& transcriber, ShowLiveEvent show) {
  return [&transcriber, show = std::move(show)](std::span<const Recording> recordings, const TranscribeOptions& options,
                                                Monitor& monitor, const TranscribeListener& listener) {
    require(!listener.keeps_segments, "a live recording keeps no segments");
    for (size_t index = 0; index < recordings.size(); ++index) {
      const auto add_part = [&](const Transcript& part) {
        if (listener.segments_ready) listener.segments_ready(index, part);
      };
      Transcript whole =
          Listening(transcriber, options, show, add_part).run(recordings[index], options.recognition.language, monitor);
      if (listener.finished) listener.finished({index, std::move(whole)});
    }
  };
}

}  // namespace voxport
