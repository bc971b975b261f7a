#include "pipeline/live/session.h"

#include <algorithm>
#include <cmath>

#include "pipeline/audio/levelling.h"

namespace voxport {
namespace {

// All in seconds. The audio from one update to the next, if the machine keeps up.
constexpr double kUpdateStep = 0.28;
// A longer run is trimmed, since every update pays for all of it.
constexpr double kLongRun = 10;
// The speech that a run needs to be decoded at all, to commit a word before it ends, and to show another language.
// Less than the second may be a cough, which only the checks of a whole clip tell from words.
constexpr double kSpeechToDecode = 0.25;
constexpr double kSpeechToCommit = 0.8;
constexpr double kSpeechToTellLanguage = 1.6;
// The updates in a row that must detect such a language. On a part of a sentence, a model often wavers.
constexpr int kUpdatesToTellLanguage = 4;
// With so much speech after its last word, the model has stopped early: while the run goes on, and at its end.
constexpr double kMissedInRun = 2;
constexpr double kMissedAtEnd = 0.6;
// So much audio without a committed word is decoded like a file's clip, after a cut that leaves at least the second.
constexpr double kLongestUncommitted = 12;
constexpr double kShortestCut = 4;
// When nothing comes for this long, the microphone is muted.
constexpr double kStallSeconds = 2;

// An update that reaches this far is the last that the run needs, should it end in this pause.
double end_to_decode(const SpeechRun& run) {
  const double end = run.end_of_speech() + kTrailingSeconds;
  return run.is_closed ? std::min(end, run.end()) : end;
}

}  // namespace

LiveSession::LiveSession(const Transcriber& transcriber, const LiveOptions& options)
    : transcriber_(&transcriber),
      options_(options),
      limits_(transcriber.limits(options.transcribe)),
      reservation_(transcriber.scheduler().reserve_for_live()),
      endpointer_({options.transcribe.vad, options.transcribe.pause, options.speech_threshold}, runs_, events_),
      text_(options.transcribe.recognition.language, events_) {
  if (options.transcribe.speakers.wanted())
    fail_option("diarize", "speakers are known only at a recording's end, so live words cannot have them");
  transcriber.check(options.transcribe);
  options_.transcribe.recognition = without_script(options.transcribe.recognition);
  options_.transcribe.recognition.word_times = true;
}

void LiveSession::push(std::span<const float> samples, int rate) {
  if (rate < kMinSampleRate || rate > kMaxSampleRate)
    fail_usage("a sample rate is from {} to {} Hz, not {}", kMinSampleRate, kMaxSampleRate, rate);
  if (rate != rate_) {
    rate_ = rate;
    drain_resampler();
  }
  std::vector<float> sound(samples.size());
  std::ranges::transform(samples, sound.begin(),
                         [](float x) { return std::isfinite(x) ? std::clamp(x, -1.0F, 1.0F) : 0; });
  endpointer_.push(resampler_.convert(sound));
  const double limit = options_.transcribe.max_seconds;
  require(limit == 0 || seconds() <= limit, "it is longer than the limit of {} s", limit);
  if (!samples.empty()) quiet_ = {};
  wait({});
}

void LiveSession::drain_resampler() {
  endpointer_.push(resampler_.finish());
  resampler_ = Resampler(rate_, kRecognizerSampleRate);
}

void LiveSession::end_utterance() {
  drain_resampler();
  endpointer_.end_utterance();
  advance();
}

void LiveSession::discard_utterance() {
  const int64_t first = endpointer_.utterance() + (endpointer_.is_in_utterance() ? 0 : 1);
  drain_resampler();
  endpointer_.end_utterance();
  std::erase_if(events_, [&](const LiveEvent& event) { return event.utterance >= first; });
  std::erase_if(runs_, [&](const SpeechRun& run) { return run.utterance >= first; });
  if (pass_ && pass_->runs > runs_.size()) cancel_pass();
  if (runs_.empty()) {
    committer_ = {};
    text_.discard();
  }
  advance();
}

void LiveSession::wait(std::chrono::milliseconds longest) {
  for (const Mailbox::PostedTask& task : mailbox_->take(longest)) task();
  require(failure_.empty(), "{}", failure_);
  if (is_idle() && endpointer_.is_in_utterance() && quiet_.seconds() > kStallSeconds) return end_utterance();
  advance();
}

void LiveSession::push_all(std::span<const float> samples, int rate, const Monitor& monitor) {
  do {
    for (monitor.throw_if_cancelled(); is_full(); monitor.throw_if_cancelled()) wait(kMoment);
    const size_t count = std::min<size_t>(samples.size(), std::max(rate, 1));
    push(samples.first(count), rate);
    samples = samples.subspan(count);
  } while (!samples.empty());
}

void LiveSession::finish(const Monitor& monitor) {
  for (end_utterance(); !is_idle(); wait(kMoment)) monitor.throw_if_cancelled();
}

double LiveSession::backlog_seconds() const {
  double seconds = 0;
  // However short a run is, it costs a pass.
  for (const SpeechRun& run : runs_) seconds += std::max(run.seconds(), 1.0);
  return seconds;
}

double LiveSession::committed_until() const {
  return committer_.context().empty() ? runs_.front().start() : committer_.context().back().end;
}

void LiveSession::advance() {
  // The result of an update is of no use once the run has ended, unless it covered all of it.
  if (pass_ && pass_->is_unfinished && runs_.front().is_closed &&
      (committer_.context().empty() || pass_->end < end_to_decode(runs_.front())))
    cancel_pass();
  while (!pass_ && !runs_.empty()) {
    split_long_run();
    const SpeechRun& run = runs_.front();
    if (!run.is_closed) return is_update_due() ? start_pass() : void();
    if (committer_.context().empty()) {
      run.speech_seconds({run.start(), run.end()}) > 0 ? start_pass() : finish_run();
    } else if (decoded_until_ < end_to_decode(run)) {
      start_pass();
    } else {
      commit_tail();
      run.speech_seconds({committed_until(), run.end()}) >= kMissedAtEnd ? drop_context() : finish_run();
    }
  }
}

void LiveSession::split_long_run() {
  SpeechRun& run = runs_.front();
  const bool is_behind = run.end() - committed_until() > kLongestUncommitted;
  if (!is_behind && run.seconds() <= limits_.clip_seconds) return;
  if (!committer_.context().empty()) drop_context();
  if (run.seconds() <= (run.is_closed ? limits_.clip_seconds : std::min(limits_.clip_seconds, kLongestUncommitted)))
    return;
  const double longest = std::min(limits_.clip_seconds - kSpeechFrameSeconds, run.seconds() * 0.9);
  const double cut = run.best_cut({run.start() + std::min(kShortestCut, longest / 2), run.start() + longest});
  runs_.push_front(run.cut_before(cut));
}

bool LiveSession::is_update_due() const {
  const SpeechRun& run = runs_.front();
  return decoded_until_ < end_to_decode(run) &&
         run.end() >= std::min(decoded_until_ + kUpdateStep, end_to_decode(run)) &&
         run.speech_seconds({run.start(), run.end()}) >= kSpeechToDecode;
}

void LiveSession::start_pass() {
  const SpeechRun& run = runs_.front();
  SpeechClip clip;
  run.add_to(clip);
  Pass pass{1, run.end(), !run.is_closed || !committer_.context().empty(), !run.is_closed};
  // A model that pays for a whole window catches up only if the window is filled.
  if (!pass.is_guided && limits_.fixed_window && backlog_seconds() > kLongestUncommitted) {
    const auto fits = [&](const SpeechRun& next) {
      return next.is_closed && clip.seconds() + kSpeechFrameSeconds + next.seconds() <= limits_.clip_seconds;
    };
    while (pass.runs < runs_.size() && fits(runs_[pass.runs])) runs_[pass.runs++].add_to(clip);
  }
  if (options_.transcribe.vad && limits_.skips_soft_speech) raise_soft_speech(clip.samples, clip.speech);
  if (pass.is_guided || !options_.transcribe.vad) clip.speech.clear();
  if (pass.is_guided) {
    clip.guide = {.known = std::string(trim(text_of(committer_.context()))),
                  .draft = text_of(committer_.tail()),
                  .known_seconds = committed_until() - run.start(),
                  .is_unfinished = pass.is_unfinished};
  }
  pass_ = std::move(pass);
  submit(std::move(clip));
}

// The track's functions outlive the session, so only the tasks that they post may touch it.
void LiveSession::submit(SpeechClip clip) {
  const auto track = std::make_shared<Track>(Track{.caller = mailbox_.get(),
                                                   .context = {options_.transcribe.recognition, text_.usual_language()},
                                                   .is_live = true,
                                                   .stage = Track::Stage::open});
  std::string& language = track->context.options.language;
  if (language.empty() && !committer_.context().empty()) language = tags_.language;
  const Pass pass = pass_.value_or(Pass());
  track->wanted = [wanted = pass.wanted] { return wanted->load(); };
  track->failed = [this, pass, mailbox = mailbox_](const std::string& message) {
    mailbox->post([=, this] {
      if (*pass.wanted) failure_ = message;
    });
  };
  track->recognized = [this, pass, mailbox = mailbox_](const SpeechClip& heard, ClipResult result) {
    mailbox->post([this, pass, pieces = heard.pieces, result = std::move(result)] {
      if (!*pass.wanted) return;
      pass_.reset();
      quiet_ = {};
      pass.is_guided ? take_guided(pass, {.pieces = pieces}, result) : take_whole(pass, {.pieces = pieces}, result);
    });
  };
  transcriber_->scheduler().submit(track, std::move(clip));
}

void LiveSession::cancel_pass() {
  if (!pass_) return;
  *pass_->wanted = false;
  pass_.reset();
  transcriber_->scheduler().drop_unwanted();
}

void LiveSession::take_guided(const Pass& pass, const SpeechClip& clip, const ClipResult& result) {
  SpeechRun& run = runs_.front();
  const Recognition& part = result.parts.at(0);
  updates_in_language_ = decoded_until_ > 0 && part.language == tags_.language ? updates_in_language_ + 1 : 1;
  tags_ = {.language = part.language, .emotion = part.emotion, .event = part.event};
  decoded_until_ = pass.end;
  const Decoding metrics = part.phrases.empty() ? Decoding() : part.phrases[0].decoding.value_or(Decoding());
  LiveWords heard = metrics.is_repetitive() ? committer_.context() : live_words_of(clip, result.parts);
  // What a model invents, it puts into the silence at the end.
  while (!heard.empty() && heard.back().start > run.end_of_speech() + kTrailingSeconds / 2) heard.pop_back();

  const double speech = run.speech_seconds({run.start(), pass.end});
  const bool knows_language = !options_.transcribe.recognition.language.empty() ||
                              part.language == text_.usual_language() ||
                              (speech >= kSpeechToTellLanguage && updates_in_language_ >= kUpdatesToTellLanguage);
  const bool may_commit =
      !committer_.context().empty() || (knows_language && speech >= kSpeechToCommit && !metrics.is_unlikely());
  const LiveWords committed = committer_.update(std::move(heard), pass.end, may_commit);
  text_.add(run.utterance, committed, committer_.tail(), tags_);
  if (run.is_closed || committer_.context().empty()) return;
  const bool has_stopped =
      committer_.tail().empty() && run.speech_seconds({committed_until(), pass.end}) >= kMissedInRun;
  // Unless some speech goes with the context, the model would only say the same again.
  if (has_stopped && committed_until() - run.start() >= kSpeechToCommit) return drop_context();
  // With room for what is said during the next update.
  const double longest = std::min({kLongRun, 0.8 * limits_.quick_seconds, 0.8 * limits_.clip_seconds});
  run.cut_before(committer_.trim(run.start(), run.end(), longest));
}

void LiveSession::take_whole(const Pass& pass, const SpeechClip& clip, const ClipResult& result) {
  std::vector<Warning> warnings;
  warnings.reserve(result.missed.size());
  for (const TimeSpan& span : result.missed) warnings.push_back(missed_speech(clip, span));
  for (size_t left = pass.runs; left-- > 0; finish_run()) {
    const SpeechRun& run = runs_.front();
    // The runs share out the words and the warnings by their times.
    const auto is_foreign = [&](double time) {
      return (left + 1 < pass.runs && time < run.start()) || (left > 0 && time >= runs_[1].start());
    };
    for (const Recognition& part : result.parts) {
      LiveWords words = live_words_of(clip, {&part, 1});
      std::erase_if(words, [&](const Word& word) { return is_foreign((word.start + word.end) / 2); });
      if (!words.empty()) text_.add(run.utterance, words, {}, part);
    }
    for (const auto& [start, end, message] : warnings) {
      if (!is_foreign(start)) events_.push_back({LiveEvent::Kind::warning, run.utterance, {{start, end, message}}});
    }
  }
}

void LiveSession::drop_context() {
  SpeechRun& run = runs_.front();
  // Neither clock is exact, so the cut may move to a pause nearby.
  const double end = committed_until();
  run.cut_before(run.best_cut({end - (2 * kSpeechFrameSeconds), end + (6 * kSpeechFrameSeconds)}));
  committer_ = {};
  decoded_until_ = 0;
}

void LiveSession::commit_tail() { text_.add(runs_.front().utterance, committer_.commit_tail(), {}, tags_); }

void LiveSession::finish_run() {
  const SpeechRun& run = runs_.front();
  text_.add(run.utterance, {}, {}, tags_);
  if (run.ends_utterance) text_.finish(run.utterance, run.end());
  runs_.pop_front();
  committer_ = {};
  decoded_until_ = 0;
}

}  // namespace voxport
