#include "pipeline/transcribe/transcriber.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/os/polling.h"
#include "models/options.h"
#include "pipeline/audio/clip_reader.h"
#include "pipeline/schedule/mailbox.h"
#include "pipeline/transcribe/held_segments.h"
#include "pipeline/transcribe/timeline.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

constexpr std::string_view kTask = "transcribing";
// Whisper's cost is by the clip, so this bounds what a client of the server can ask for.
constexpr double kLeastClipSeconds = 5;

RecognizerLimits limits_under(const TranscribeOptions& options, const Recognizer& recognizer) {
  RecognizerLimits limits = recognizer.limits();
  if (const std::optional<double> wanted = options.clip_seconds ? options.clip_seconds : limits.usual_clip_seconds)
    limits.clip_seconds = std::min(limits.clip_seconds, *wanted);
  return limits;
}

// What a reader reports after each few seconds of audio.
struct ReadProgress {
  std::vector<Timeline::ClipKey> clips;
  double seconds_read;
  double next_start;
  double expected_duration;
  bool ended;
  bool has_waited;
  std::vector<Warning> warnings;
};

// A recording from its opening to its delivery.
struct OpenRecording {
  bool complete() const { return result.fault != Fault::none || (read_to_end && !timeline.waiting()); }

  void update_language() {
    const auto most = std::ranges::max_element(seconds_by_language, {}, [](const auto& entry) { return entry.second; });
    if (most != seconds_by_language.end()) result.transcript.language = most->first;
  }

  void add(Warning warning) {
    std::vector<Warning>& warnings = result.transcript.warnings;
    const auto place = std::ranges::upper_bound(warnings, warning.start, {}, &Warning::start);
    warnings.insert(place, std::move(warning));
  }

  void set_speakers(Diarization found, const SpeakerRequest& request) {
    held.set_speakers(std::move(found.exclusive), request.unknown_name(0));
    result.transcript.turns = std::move(found.turns);
  }

  TranscribeResult result;
  Timeline timeline;
  std::map<std::string, double> seconds_by_language;
  std::optional<ChineseScript> script;
  HeldSegments held;
  // Of a pipe, whose sound cannot be had again: what finds its speakers, until it has finished.
  std::shared_ptr<SpeakerStream> live_speakers;
  bool read_to_end = false;
  // Its parts of the call's progress, in seconds.
  double done = 0;
  double expected = 0;
};

// A recording's monitor on the other threads, where a batch may keep it after the call has returned.
struct RemoteMonitor final : Monitor {
  void note(std::string_view message) override {
    mailbox->post([to = monitor, text = std::string(message)] { to->note(text); });
  }
  bool cancelled() const override { return failed || mailbox->closed(); }

  std::shared_ptr<Mailbox> mailbox;
  Monitor* monitor = nullptr;
  std::atomic<bool> failed = false;
};

// One call of transcribe. Its readers, and the scheduler's workers, post what they find to the calling thread.
class TranscribeCall {
 public:
  TranscribeCall(const Recognizer& recognizer, Scheduler& scheduler, std::span<const Recording> recordings,
                 const TranscribeOptions& options, const SpeakerRequest* speakers, Monitor& monitor)
      : recognizer_(&recognizer),
        scheduler_(&scheduler),
        recordings_(recordings),
        options_(&options),
        speakers_(speakers),
        monitor_(&monitor) {
    for (const Recording& recording : recordings) all_bytes_ += weight_of(recording);
  }
  TranscribeCall(const TranscribeCall&) = delete;
  TranscribeCall& operator=(const TranscribeCall&) = delete;

  ~TranscribeCall() { stop_readers(); }

  void run(const TranscribeListener& listener) {
    try {
      deliver_all(listener);
    } catch (const Error&) {
      stop_readers();
      if (monitor_->cancelled()) salvage_current(listener);
      throw;
    }
  }

 private:
  void stop_readers() {
    mailbox_->close();
    scheduler_->drop_unwanted();
    for (std::thread& reader : std::exchange(readers_, {})) reader.join();
  }

  void deliver_all(const TranscribeListener& listener) {
    while (readers_.size() < std::min<size_t>(scheduler_->workers(), recordings_.size())) {
      readers_.emplace_back([this] { read_recordings(); });
    }
    while (delivered_ < recordings_.size()) {
      const std::vector<Mailbox::PostedTask> tasks = mailbox_->take(kCancelCheckInterval);
      // An interrupt also ends ffmpeg, which must not be mistaken for the end of its file.
      monitor_->throw_if_cancelled();
      for (const Mailbox::PostedTask& task : tasks) task();
      deliver(listener);
      report_progress();
    }
    monitor_->progress(kTask, seconds_done_, seconds_done_, Monitor::Unit::seconds);
  }

  static double weight_of(const Recording& recording) {
    return static_cast<double>(std::max<uint64_t>(recording.bytes, 1));
  }

  // On the readers' threads.

  void read_recordings() {
    for (size_t index = 0; !mailbox_->closed() && (index = next_recording_++) < recordings_.size();) {
      const auto remote = std::make_shared<RemoteMonitor>();
      remote->mailbox = mailbox_;
      remote->monitor = monitor_;
      const auto failure = failure_of([&] { read_recording(index, remote); });
      if (!failure) continue;
      abandon(*remote, index, Fault::audio, *failure);
      scheduler_->drop_unwanted();
    }
  }

  void read_recording(size_t index, const std::shared_ptr<RemoteMonitor>& remote) {
    const Recording& recording = recordings_[index];
    RecognitionOptions options = options_->recognition;
    const std::string wanted = options.language.empty() ? recording.language_hint : options.language;
    if (recognizer_->capabilities().knows(wanted)) options.language = wanted;
    mailbox_->post([this, index, language = options.language] { open_job(index, language); });
    ClipReader reader(recording.open(*remote), wanted, options_->vad, limits_under(*options_, *recognizer_),
                      options_->pause);
    // Word times are needed to find where one speaker's turn ends and the other's starts.
    if (reader.labels()[0] != AudioLabel() || speakers_ != nullptr) options.word_times = true;
    if (reader.labels()[0].track > 0 && !reader.live()) {
      mailbox_->post([this, index] { jobs_[index].held.wait_for_second_track(); });
    }
    std::shared_ptr<SpeakerStream> speakers;
    ClipReader::Tap tap;
    if (speakers_ != nullptr) {
      speakers = std::make_shared<SpeakerStream>(*speakers_, reader.labels());
      tap = [&](size_t lane, std::span<const float> samples) { speakers->add(lane, samples, *remote); };
      if (reader.live()) mailbox_->post([=, this] { jobs_[index].live_speakers = speakers; });
    }
    std::vector<std::shared_ptr<Track>> tracks;
    for (const AudioLabel label : reader.labels())
      tracks.push_back(make_track(index, label, without_script(options), remote));

    while (!reader.ended()) {
      mailbox_->wait_for_room();
      remote->throw_if_cancelled();
      std::vector<SpeechClip> clips = reader.advance(tap);
      const double limit = options_->max_seconds;
      if (limit > 0 && std::max(reader.seconds_read(), reader.expected_duration()) > limit) {
        abandon(*remote, index, Fault::too_long, fmt("it is longer than the limit of {} s", limit));
        return scheduler_->drop_unwanted();
      }
      ReadProgress read{{},
                        reader.seconds_read(),
                        reader.next_start(),
                        reader.expected_duration(),
                        reader.ended(),
                        reader.has_waited()};
      if (read.ended) read.warnings = reader.warnings();
      if (read.ended && speakers) post_speakers(index, speakers->finish(*remote));
      for (const SpeechClip& clip : clips) read.clips.emplace_back(clip.start(), clip.track);
      mailbox_->post([this, index, read = std::move(read)] { add_progress(index, read); });
      for (SpeechClip& clip : clips) {
        const std::shared_ptr<Track>& track = tracks[clip.track];
        scheduler_->submit(track, std::move(clip));
      }
    }
  }

  void post_speakers(size_t index, Diarization found) {
    mailbox_->post([this, index, found = std::move(found)] {
      update(index, [&](OpenRecording& job) {
        for (const Warning& warning : found.warnings) warn(job, warning);
        job.set_speakers(found, *speakers_);
      });
    });
  }

  // These functions outlive the call, so only the tasks that they post may touch it.
  std::shared_ptr<Track> make_track(size_t index, AudioLabel label, const RecognitionOptions& options,
                                    const std::shared_ptr<RemoteMonitor>& remote) {
    auto track = std::make_shared<Track>(Track{.caller = mailbox_.get(), .context = {.options = options}});
    track->wanted = [remote] { return !remote->cancelled(); };
    track->failed = [this, index, remote](const std::string& message) {
      if (!remote->failed.exchange(true)) remote->mailbox->post([=, this] { fail_job(index, Fault::model, message); });
    };
    track->recognized = [this, index, remote, label](const SpeechClip& clip, ClipResult result) {
      std::vector<Segment> segments;
      for (Recognition& part : result.parts)
        std::ranges::move(segments_of(clip, std::move(part), label), std::back_inserter(segments));
      std::vector<Warning> warnings;
      warnings.reserve(result.missed.size());
      for (const TimeSpan& span : result.missed) warnings.push_back(missed_speech(clip, span));
      remote->mailbox->post([this, index, key = Timeline::ClipKey(clip.start(), clip.track),
                             segments = std::move(segments), warnings = std::move(warnings)]() mutable {
        update(index, [&](OpenRecording& job) {
          job.timeline.add(key, std::move(segments));
          for (Warning& warning : warnings) warn(job, std::move(warning));
        });
      });
    };
    return track;
  }

  void abandon(RemoteMonitor& remote, size_t index, Fault fault, const std::string& message) {
    if (!remote.failed.exchange(true)) mailbox_->post([=, this] { fail_job(index, fault, message); });
  }

  // On the calling thread.

  void open_job(size_t index, const std::string& language) {
    jobs_[index].result = {.index = index, .transcript = {.file = recordings_[index].name}};
    jobs_[index].script = script_of_tag(language);
    if (speakers_ != nullptr) jobs_[index].held.wait_for_speakers();
  }

  void warn(OpenRecording& job, Warning warning) {
    monitor_->note(fmt("{}: {}", job.result.transcript.file, warning.message));
    job.add(std::move(warning));
  }

  // Tasks may still come for a recording that has failed.
  void update(size_t index, const std::function<void(OpenRecording&)>& change) {
    if (index < delivered_ || jobs_[index].result.fault != Fault::none) return;
    OpenRecording& job = jobs_[index];
    change(job);
    const double done = std::min(job.timeline.settled(), job.result.transcript.duration);
    seconds_done_ += done - std::exchange(job.done, done);
  }

  void add_progress(size_t index, const ReadProgress& read) {
    update(index, [&](OpenRecording& job) {
      for (const Timeline::ClipKey& clip : read.clips) job.timeline.expect(clip);
      job.timeline.close_until(read.ended ? INFINITY : read.next_start);
      job.result.transcript.duration = read.seconds_read;
      job.read_to_end = read.ended;
      if (read.has_waited) job.held.hurry();
      for (const Warning& warning : read.warnings) job.add(warning);
      if (!read.ended && read.expected_duration == 0) return;
      const double expected = read.ended ? read.seconds_read : std::max(read.seconds_read, read.expected_duration);
      if (job.expected == 0 && expected > 0) measured_bytes_ += weight_of(recordings_[index]);
      measured_seconds_ += expected - std::exchange(job.expected, expected);
    });
  }

  void fail_job(size_t index, Fault fault, const std::string& message) {
    update(index,
           [&](OpenRecording& job) { job.result = failed_result(index, recordings_[index].name, fault, message); });
  }

  // An interrupt is how a live recording ends, so what was held for its speakers goes out with them.
  void salvage_current(const TranscribeListener& listener) {
    const auto current = jobs_.find(delivered_);
    if (current == jobs_.end() || !current->second.live_speakers) return;
    OpenRecording& job = current->second;
    if (!job.result.transcript.turns) job.set_speakers(job.live_speakers->finish(Monitor()), *speakers_);
    hand_over_segments(job, listener, INFINITY);
  }

  void deliver(const TranscribeListener& listener) {
    while (jobs_.contains(delivered_)) {
      OpenRecording& job = jobs_[delivered_];
      if (job.result.fault == Fault::none || job.live_speakers)
        hand_over_segments(job, listener, job.complete() ? INFINITY : job.done);
      if (!job.complete()) return;
      TranscribeResult result = std::move(job.result);
      jobs_.erase(delivered_++);
      if (listener.finished) listener.finished(std::move(result));
    }
  }

  void hand_over_segments(OpenRecording& job, const TranscribeListener& listener, double settled) const {
    Transcript& whole = job.result.transcript;
    Transcript part{
        .file = whole.file, .duration = job.done, .turns = std::isinf(settled) ? whole.turns : std::nullopt};
    for (Segment& segment : job.held.pass(job.timeline.take_settled(), settled)) {
      keep_to_script(segment, job.script);
      if (!segment.language.empty()) job.seconds_by_language[segment.language] += segment.end - segment.start;
      part.add(std::move(segment));
    }
    job.update_language();
    part.language = whole.language;
    if (listener.segments_ready && !part.segments.empty()) listener.segments_ready(delivered_, part);
    if (!listener.keeps_segments || job.result.fault != Fault::none) return;
    for (Segment& segment : part.segments) whole.add(std::move(segment));
  }

  void report_progress() {
    // The recordings whose length is not known yet are taken to have as many seconds in a byte as the others.
    const double total = measured_bytes_ > 0 ? measured_seconds_ * all_bytes_ / measured_bytes_ : 0;
    // Reaching the total would announce the end, which only run does.
    if (delivered_ < recordings_.size()) {
      monitor_->progress(kTask, seconds_done_, seconds_done_ < total ? total : 0, Monitor::Unit::seconds);
    }
  }

  const Recognizer* recognizer_;
  Scheduler* scheduler_;
  std::span<const Recording> recordings_;
  const TranscribeOptions* options_;
  const SpeakerRequest* speakers_;  // Null unless they are wanted.
  Monitor* monitor_;

  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::atomic<size_t> next_recording_ = 0;
  std::vector<std::thread> readers_;

  std::map<size_t, OpenRecording> jobs_;  // Those opened and not yet delivered.
  size_t delivered_ = 0;
  double seconds_done_ = 0;
  double all_bytes_ = 0;
  double measured_bytes_ = 0;
  double measured_seconds_ = 0;
};

}  // namespace

const OptionTable<TranscribeOptions>& transcribe_options() {
  using Options = TranscribeOptions;
  static const auto table =
      OptionTable<Options>()
          .include(&Options::recognition, recognition_options())
          .add({
              option("vad", &Options::vad, "Cut out silence before the model is given the audio"),
              option("pause", &Options::pause, "The silence that ends an utterance of live input")
                  .range(kShortestEndingPause, kLongestEndingPause)
                  .placeholder("SECONDS"),
              option("clip_seconds", &Options::clip_seconds, "The longest audio that the model is given at once")
                  .range(kLeastClipSeconds)
                  .placeholder("SECONDS")
                  .by_default("the model's"),
              option("max_seconds", &Options::max_seconds, "Refuse a recording that is longer than this")
                  .range(0)
                  .by_default("no limit")
                  .same_result(),
          })
          .include(&Options::speakers, speaker_options());
  return table;
}

RecognitionOptions without_script(RecognitionOptions options) {
  options.language = language_code(options.language).value_or(options.language);
  return options;
}

TranscribeResult failed_result(size_t index, const std::string& name, Fault fault, const std::string& message) {
  const bool named = message.find(fmt(" {}:", name)) != std::string::npos;
  return {index, {.file = name}, named ? message : fmt("cannot transcribe {}: {}", name, message), fault};
}

RecognizerLimits Transcriber::limits(const TranscribeOptions& options) const {
  return limits_under(options, *recognizer_);
}

void Transcriber::check(const TranscribeOptions& options) const {
  transcribe_options().check(options);
  check_options(capabilities_, options.recognition);
  if (const double most = recognizer_->limits().clip_seconds; options.clip_seconds > most) {
    fail_option("clip_seconds", "`clip_seconds` is {}, but {} takes clips of at most {} s", *options.clip_seconds,
                capabilities_.model, most);
  }
  options.speakers.check();
  if (options.speakers.wanted() && !find_diarizer_) fail_option("diarize", "there is no model for `diarize`");
}

void Transcriber::transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                             const TranscribeListener& listener) const {
  check(options);
  std::optional<SpeakerRequest> speakers;
  if (options.speakers.wanted()) speakers.emplace(find_diarizer_(options.speakers, monitor), options.speakers, monitor);
  TranscribeCall(*recognizer_, scheduler_, recordings, options, speakers ? &*speakers : nullptr, monitor).run(listener);
}

}  // namespace voxport
