#include "pipeline/transcriber.h"

#include <algorithm>
#include <map>

#include "pipeline/batch_queue.h"
#include "pipeline/clip_reader.h"

namespace voxport {
namespace {

// The message of what `action` throws, or nothing. Cancellation is no failure of one recording, and goes through.
template <class Action>
std::optional<std::string> failure_of(const Action& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    return error.what();
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

// A recording from its opening to its delivery.
struct Job {
  void add(const SpeechClip& clip, Recognition recognition) {
    if (!recognition.language.empty()) seconds_by_language[recognition.language] += clip.seconds();
    std::vector<Segment>& segments = segments_by_clip[clip.pieces.front().source_start];
    for (Phrase& phrase : recognition.phrases) {
      segments.push_back({clip.place(std::move(phrase)), recognition.language, recognition.emotion, recognition.event});
    }
    --waiting_clips;
  }

  std::string language() const {
    const auto most = std::ranges::max_element(seconds_by_language, {}, [](const auto& entry) { return entry.second; });
    if (most != seconds_by_language.end()) return most->first;
    return context.detected_language.empty() ? context.options.language : context.detected_language;
  }

  Transcript take_transcript(const std::string& name) {
    Transcript transcript{.file = name};
    if (!error.empty()) return transcript;
    transcript.language = language();
    transcript.duration = duration;
    for (auto& [start, segments] : segments_by_clip)
      std::ranges::move(segments, std::back_inserter(transcript.segments));
    for (const Segment& segment : transcript.segments) append_text(transcript.text, segment.text);
    return transcript;
  }

  bool complete() const { return !error.empty() || (read_to_end && waiting_clips == 0); }

  RecordingContext context;
  std::map<int64_t, std::vector<Segment>> segments_by_clip;  // By the clip's start, as batches go by length.
  std::map<std::string, double> seconds_by_language;
  double duration = 0;
  int64_t waiting_clips = 0;
  bool read_to_end = false;
  std::string error;
};

// One call of transcribe. Recordings are read in turn, and reading stops for a batch whenever the queue is full.
class Scheduler {
 public:
  Scheduler(const Recognizer& recognizer, const Session* speech_model, std::span<const Recording> recordings,
            Monitor& monitor, const std::function<void(TranscribeResult)>& finished)
      : recognizer_(&recognizer),
        speech_model_(speech_model),
        recordings_(recordings),
        monitor_(&monitor),
        finished_(&finished),
        queue_(recognizer.limits()) {}

  void run(const RecognitionOptions& options) {
    for (size_t index = 0; index < recordings_.size(); ++index) {
      jobs_[index].context.options = with_hint(options, recordings_[index].language_hint);
      read_recording(index);
    }
    while (!queue_.empty()) run_batch();
    monitor_->progress(kTask, seconds_read_, seconds_read_, Monitor::Unit::seconds);
  }

 private:
  static constexpr std::string_view kTask = "transcribing";

  RecognitionOptions with_hint(const RecognitionOptions& options, const std::string& language) const {
    if (language.empty() || !options.language.empty()) return options;
    RecognitionOptions hinted = options;
    hinted.language = language;
    return failure_of([&] { recognizer_->check(hinted); }) ? options : hinted;
  }

  void read_recording(size_t index) {
    std::unique_ptr<ClipReader> reader;
    // A job is gone once it has been delivered, which a failure in a batch can bring about early.
    while (jobs_.contains(index) && !jobs_[index].read_to_end && jobs_[index].error.empty()) {
      monitor_->throw_if_cancelled();
      const auto failure = failure_of([&] {
        if (!reader) {
          reader =
              std::make_unique<ClipReader>(recordings_[index].open(*monitor_), speech_model_, recognizer_->limits());
        }
        read_step(index, *reader);
      });
      if (failure) abandon(index, *failure);
      deliver();
      while (queue_.full()) run_batch();
    }
    seconds_held_ = 0;
  }

  void read_step(size_t index, ClipReader& reader) {
    Job& job = jobs_[index];
    for (SpeechClip& clip : reader.advance()) {
      queue_.push({index, std::move(clip)});
      ++job.waiting_clips;
    }
    seconds_read_ += reader.seconds_read() - std::exchange(job.duration, reader.seconds_read());
    seconds_held_ = reader.seconds_held();
    job.read_to_end = reader.ended();

    // The recordings still to be opened are taken to be like those so far.
    const double unread = job.read_to_end ? 0 : std::max(0.0, reader.expected_duration() - job.duration);
    const double scale = static_cast<double>(recordings_.size()) / static_cast<double>(index + 1);
    expected_seconds_ = job.read_to_end || reader.expected_duration() > 0 ? (seconds_read_ + unread) * scale : 0;
  }

  void run_batch() {
    recognize(queue_.take_batch());
    deliver();
  }

  void recognize(std::span<const QueuedClip> batch) {
    const std::optional<std::string> failure = try_to_recognize(batch);
    if (!failure) return;
    // One at a time, to learn whose fault it was.
    for (const QueuedClip& queued : batch) {
      if (!jobs_[queued.recording].error.empty()) continue;
      if (const auto own = batch.size() == 1 ? failure : try_to_recognize({&queued, 1}))
        abandon(queued.recording, *own);
    }
  }

  std::optional<std::string> try_to_recognize(std::span<const QueuedClip> batch) {
    monitor_->throw_if_cancelled();
    std::vector<Clip> clips;
    for (const QueuedClip& queued : batch) clips.push_back({queued.clip.samples, &jobs_[queued.recording].context});
    return failure_of([&] {
      std::vector<Recognition> results = recognizer_->recognize(clips, *monitor_);
      require(results.size() == batch.size(), "the model gave {} results for {} clips", results.size(), batch.size());
      for (size_t row = 0; row < batch.size(); ++row) {
        jobs_[batch[row].recording].add(batch[row].clip, std::move(results[row]));
      }
    });
  }

  void abandon(size_t index, const std::string& message) {
    const std::string& name = recordings_[index].name;
    const bool named = message.find(fmt(" {}:", name)) != std::string::npos;
    jobs_[index].error = named ? message : fmt("cannot transcribe {}: {}", name, message);
    queue_.drop(index);
  }

  void deliver() {
    // An interrupt also ends ffmpeg, which must not pass for the end of its file.
    monitor_->throw_if_cancelled();
    while (!jobs_.empty() && jobs_.begin()->second.complete()) {
      auto node = jobs_.extract(jobs_.begin());
      Job& job = node.mapped();
      (*finished_)({node.key(), job.take_transcript(recordings_[node.key()].name), job.error});
    }
    seconds_done_ = std::max(seconds_done_, seconds_read_ - seconds_held_ - queue_.seconds());
    // Reaching the total would announce the end, which only run does.
    if (expected_seconds_ == 0 || seconds_done_ < expected_seconds_) {
      monitor_->progress(kTask, seconds_done_, expected_seconds_, Monitor::Unit::seconds);
    }
  }

  const Recognizer* recognizer_;
  const Session* speech_model_;
  std::span<const Recording> recordings_;
  Monitor* monitor_;
  const std::function<void(TranscribeResult)>* finished_;

  BatchQueue queue_;
  std::map<size_t, Job> jobs_;  // Those opened and not yet delivered.
  double seconds_read_ = 0;
  double seconds_held_ = 0;
  double seconds_done_ = 0;
  double expected_seconds_ = 0;
};

}  // namespace

Recording Recording::from_file(const fs::path& file, const AudioRange& range) {
  return {file.string(), [=](Monitor& monitor) { return open_audio(file, kRecognizerSampleRate, monitor, range); }};
}

Recording Recording::from_samples(std::string name, std::span<const float> samples, int rate) {
  return {std::move(name), [=](Monitor& monitor) { return open_audio(samples, rate, kRecognizerSampleRate, monitor); }};
}

Transcriber::Transcriber(const Recognizer& recognizer, const Engine& engine)
    : recognizer_(&recognizer),
      speech_model_(
          with_context("cannot load the speech detector", [&] { return engine.load_bytes(silero_vad_model()); })) {}

void Transcriber::transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                             const std::function<void(TranscribeResult)>& finished) const {
  recognizer_->check(options.recognition);
  Scheduler(*recognizer_, options.vad ? speech_model_.get() : nullptr, recordings, monitor, finished)
      .run(options.recognition);
}

}  // namespace voxport
