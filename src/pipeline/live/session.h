// Words while they are spoken: samples in, and events out. It works with any recognizer.
//
// The speech so far is decoded again and again, each time as one clip in the scheduler's batches. Only one such pass is
// under way at a time, so a slow machine updates less often, and loses nothing.
#pragma once

#include "audio/resampler.h"
#include "base/stopwatch.h"
#include "pipeline/live/endpointer.h"
#include "pipeline/live/utterance_text.h"
#include "pipeline/schedule/mailbox.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

struct LiveOptions {
  TranscribeOptions transcribe;
  float speech_threshold = kSpeechThreshold;
};

// One thread at a time may use it. It has none of its own, so words come only while its owner pushes or waits.
class LiveSession {
 public:
  // With more audio than this waiting for the model, the owner should push no more.
  static constexpr double kMostBacklogSeconds = 120;
  // For an owner who waits, and has other things to look at.
  static constexpr std::chrono::milliseconds kMoment{50};

  // `transcriber` must outlive it. Throws a usage error for options that the model, or a live session, cannot honour.
  LiveSession(const Transcriber& transcriber, const LiveOptions& options);
  LiveSession(const LiveSession&) = delete;
  LiveSession& operator=(const LiveSession&) = delete;
  ~LiveSession() { cancel_pass(); }

  // Mono samples in [-1, 1]. It never waits. This and `wait` throw if the model fails.
  void push(std::span<const float> samples, int rate);
  // As if a pause had come. More samples may follow.
  void end_utterance();
  // Drops the utterance that is being spoken, of which no more events come.
  void discard_utterance();
  // Until a pass has finished, or for that long. An utterance also ends when nothing has been pushed for 2 s.
  void wait(std::chrono::milliseconds longest);

  // These wait: for room as they go, and for the last words.
  void push_all(std::span<const float> samples, int rate, const Monitor& monitor);
  void finish(const Monitor& monitor);

  std::vector<LiveEvent> take_events() { return std::exchange(events_, {}); }
  bool has_events() const { return !events_.empty(); }

  bool is_full() const { return backlog_seconds() > kMostBacklogSeconds; }
  // No pass is under way, and none is due before more is pushed.
  bool is_idle() const { return !pass_; }
  double seconds() const { return endpointer_.seconds(); }

 private:
  struct Pass {
    size_t runs;  // That it decodes, from the first on.
    double end;
    bool is_guided;
    bool is_unfinished;
    std::shared_ptr<std::atomic<bool>> wanted = std::make_shared<std::atomic<bool>>(true);
  };

  double backlog_seconds() const;
  double committed_until() const;
  void drain_resampler();

  // Does all that can be done without the model, and then starts the pass that is due, if any.
  void advance();
  void split_long_run();
  bool is_update_due() const;
  void start_pass();
  void submit(SpeechClip clip);
  void cancel_pass();

  void take_guided(const Pass& pass, const SpeechClip& clip, const ClipResult& result);
  void take_whole(const Pass& pass, const SpeechClip& clip, const ClipResult& result);
  // Of the first run: the audio that gave the committed words is dropped, and the rest is decoded without them.
  void drop_context();
  void commit_tail();
  void finish_run();

  const Transcriber* transcriber_;
  LiveOptions options_;
  RecognizerLimits limits_;
  std::shared_ptr<const void> reservation_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();

  int rate_ = kRecognizerSampleRate;
  Resampler resampler_{rate_, rate_};
  Stopwatch quiet_;  // Since the last samples or result.
  std::vector<LiveEvent> events_;
  std::deque<SpeechRun> runs_;
  Endpointer endpointer_;
  UtteranceText text_;

  // Of the first run.
  Committer committer_;
  Recognition tags_;  // Its language, emotion and event.
  int updates_in_language_ = 0;
  double decoded_until_ = 0;
  std::optional<Pass> pass_;

  std::string failure_;
};

}  // namespace voxport
