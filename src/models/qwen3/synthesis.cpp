#include "models/qwen3/synthesis.h"

#include <algorithm>
#include <deque>

namespace voxport::qwen3 {
namespace {

// These are in frames, of which 12.5 make a second.
constexpr int64_t kFewestFrames = 2;
constexpr int64_t kSpareFrames = 40;
constexpr int64_t kLongSilence = 40;
constexpr int64_t kEnoughForAVoice = 40;
// The codec's first call is short, so that the sound starts early; the later ones share each read of its weights.
constexpr int64_t kFirstChunk = 4;
constexpr int64_t kLongestChunk = 16;

// How far the sampling may run ahead of the audio, in utterances.
constexpr size_t kMostWaiting = 32;

// The audio of one attempt. Its chunks are the same however the frames arrive, and so are its samples.
class AttemptAudio {
 public:
  AttemptAudio(const CodecDecoder& codec, DecoderState state) : codec_(&codec), state_(std::move(state)) {}

  // Decodes the next chunk, if the attempt has it. Ends an attempt that has fallen silent.
  bool advance(Attempt& attempt) {
    const int64_t groups = codec_->groups();
    const int64_t wanted = std::clamp(frames_, kFirstChunk, kLongestChunk);
    const int64_t count = std::min(wanted, (std::ssize(attempt.codes) / groups) - frames_);
    if (count == 0 || (count < wanted && !attempt.ending) || attempt.ending == Ending::silence) return false;
    const std::vector<float> more =
        codec_->decode(state_, std::span(attempt.codes).subspan(frames_ * groups, count * groups));
    samples_.insert(samples_.end(), more.begin(), more.end());
    for (int64_t i = 0; i < count && attempt.ending != Ending::silence; ++i) {
      const float level = loudness(std::span(more).subspan(i * codec_->frame_samples(), codec_->frame_samples()));
      loudest_ = std::max(loudest_, level);
      ++frames_;
      // A cloned room's tone can be louder than silence, but is 30 dB below the speech.
      if (level >= std::max(kSilence, loudest_ / 32) || attempt.is_forced()) sounding_ = frames_;
      if (frames_ - sounding_ >= kLongSilence) attempt.ending = Ending::silence;
    }
    return true;
  }

  // Without the silence at the end, which may yet turn out to be endless.
  std::span<const float> sound() const { return std::span(samples_).first(sounding_ * codec_->frame_samples()); }

  Speech speech(Ending ending) const {
    const std::span<const float> kept = ending == Ending::finished ? samples_ : sound();
    return {.samples = {kept.begin(), kept.end()}, .ending = ending};
  }

 private:
  const CodecDecoder* codec_;
  DecoderState state_;
  std::vector<float> samples_;
  int64_t frames_ = 0;
  int64_t sounding_ = 0;
  float loudest_ = 0;
};

class ScriptSynthesis {
 public:
  ScriptSynthesis(const LanguageModel& model, const CodecDecoder& codec, SynthesisPlan plan,
                  std::span<const Utterance> script, size_t first, const SpeechListener& listener, Monitor& monitor)
      : model_(model),
        codec_(codec),
        plan_(std::move(plan)),
        script_(script),
        first_(first),
        listener_(listener),
        monitor_(monitor),
        generator_(model, plan_.sampling),
        after_voice_(codec.start()),
        makes_voice_up_(!voice().preset && voice().speaker_embedding.empty()),
        next_(seeks_voice() ? 0 : first) {
    if (!voice().codes.empty()) codec_.skip(after_voice_, voice().codes);
  }

  void run() {
    while (next_ < script_.size() || !lines_.empty()) {
      monitor_.throw_if_cancelled();
      start_attempts();
      generator_.step();
      while (!lines_.empty() && lines_.front().attempt && decode_first_line()) settle_first_line();
    }
  }

 private:
  struct Line {
    size_t index;
    std::shared_ptr<Attempt> attempt;  // Null while it waits for its second.
    std::optional<Speech> failed;      // Its first.
  };

  Voice& voice() { return plan_.conditioning.voice; }
  bool seeks_voice() { return makes_voice_up_ && std::ssize(voice().codes) < kEnoughForAVoice * codec_.groups(); }

  // After a made-up voice's own words, a text goes on as it would in one piece.
  std::string words_of(const Line& line) {
    const std::string& before = voice().text;
    const bool needs_space = makes_voice_up_ && !before.empty() && static_cast<unsigned char>(before.back()) < 0x80;
    return (needs_space ? " " : "") + script_[line.index].text;
  }

  void start_attempt(Line& line) {
    monitor_.throw_if_cancelled();
    const std::vector<int64_t> text = model_.tokenize(words_of(line));
    const LengthBounds& bounds = plan_.bounds;
    const auto frames = [&](double ratio, int64_t spare) {
      const double count = (ratio * static_cast<double>(text.size())) + static_cast<double>(spare);
      return static_cast<int64_t>(std::min(count, static_cast<double>(bounds.most)));
    };
    line.attempt = std::make_shared<Attempt>(
        Attempt{.min_frames = bounds.forced.value_or(std::max(frames(bounds.min_ratio, 0), kFewestFrames)),
                .max_frames = bounds.forced.value_or(frames(bounds.max_ratio, kSpareFrames))});
    generator_.add(line.attempt, Prompt(model_, plan_.conditioning, text),
                   script_[line.index].seed + (line.failed ? 1 : 0));
  }

  void start_attempts() {
    if (!lines_.empty() && !lines_.front().attempt && generator_.has_room()) start_attempt(lines_.front());
    // A line goes alone while the voice depends on it, or while a listener waits for the first sound.
    const size_t most = seeks_voice() || (listener_.stream && !has_streamed_) ? 1 : kMostWaiting;
    while (next_ < script_.size() && lines_.size() < most && generator_.has_room())
      start_attempt(lines_.emplace_back(Line{next_++}));
  }

  // Returns whether its attempt is over, and all of it is audio.
  bool decode_first_line() {
    const Line& line = lines_.front();
    if (!audio_) audio_.emplace(codec_, after_voice_);
    while (audio_->advance(*line.attempt)) {
      monitor_.throw_if_cancelled();
      // A second attempt is streamed only when it has proved better than the first.
      if (!listener_.stream || line.index < first_ || line.failed || audio_->sound().size() == streamed_) continue;
      listener_.stream(audio_->sound().subspan(streamed_));
      streamed_ = audio_->sound().size();
      has_streamed_ = true;
    }
    return line.attempt->ending.has_value();
  }

  void settle_first_line() {
    Line& line = lines_.front();
    Speech speech = audio_->speech(*line.attempt->ending);
    audio_.reset();
    const bool can_differ = plan_.sampling.first.temperature > 0 || plan_.sampling.others.temperature > 0;
    const bool finished = speech.ending == Ending::finished;
    if (!finished && !line.failed && streamed_ == 0 && can_differ) {
      line.failed = std::move(speech);
      line.attempt = nullptr;
      return;
    }
    if (line.failed && finished) {
      monitor_.note(fmt("The model stopped at its second attempt; at the first {}, in: {}",
                        describe(line.failed->ending), script_[line.index].text));
    }
    if (finished && seeks_voice()) add_to_voice(line);
    if (line.index >= first_) listener_.finish(line.failed && !finished ? *line.failed : speech);
    streamed_ = 0;
    lines_.pop_front();
  }

  void add_to_voice(const Line& line) {
    voice().text += words_of(line);
    voice().codes.insert(voice().codes.end(), line.attempt->codes.begin(), line.attempt->codes.end());
    if (next_ < script_.size()) codec_.skip(after_voice_, line.attempt->codes);
    if (!seeks_voice()) next_ = std::max(next_, first_);
  }

  const LanguageModel& model_;
  const CodecDecoder& codec_;
  SynthesisPlan plan_;
  std::span<const Utterance> script_;
  size_t first_;
  const SpeechListener& listener_;
  Monitor& monitor_;

  Generator generator_;
  DecoderState after_voice_;
  bool makes_voice_up_;
  size_t next_;
  std::deque<Line> lines_;  // Begun, and not yet given to the listener.
  // These two are the first line's.
  std::optional<AttemptAudio> audio_;
  size_t streamed_ = 0;
  bool has_streamed_ = false;
};

}  // namespace

void synthesize_script(const LanguageModel& model, const CodecDecoder& codec, SynthesisPlan plan,
                       std::span<const Utterance> script, size_t first, const SpeechListener& listener,
                       Monitor& monitor) {
  ScriptSynthesis(model, codec, std::move(plan), script, first, listener, monitor).run();
}

}  // namespace voxport::qwen3
