#include "models/whisper/recognizer.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "decode/scores.h"
#include "models/clips.h"
#include "models/whisper/config.h"
#include "models/whisper/hypothesis.h"
#include "models/whisper/runner.h"
#include "text/byte_bpe.h"
#include "text/language.h"

namespace voxport::whisper {
namespace {

// The paper's rules for a window that went wrong: try again hotter, unless it holds no speech.
constexpr int kAttempts = 6;
constexpr float kTemperatureStep = 0.2F;
constexpr double kMaxCompressionRatio = 2.4;
constexpr double kMinLogProbability = -1.0;
constexpr double kMaxNoSpeechProbability = 0.6;
// A language that scores within this of the detected one is at least a tenth as likely.
constexpr float kCloseCall = std::numbers::ln10_v<float>;
// Less than this at the end of a clip is the padding around speech, not a word that the model put off.
constexpr int64_t kShortestRemainder = kRecognizerSampleRate * 6 / 10;

// Text that repeats itself compresses too well.
bool is_repetitive(const std::string& text) {
  std::vector<Bytef> packed(compressBound(text.size()));
  uLongf size = packed.size();
  require(compress(packed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) == Z_OK,
          "zlib failed");
  return static_cast<double>(text.size()) > kMaxCompressionRatio * static_cast<double>(size);
}

// A code and its token.
using Language = std::pair<std::string, int64_t>;

// What is left to do for a clip.
struct Window {
  const Clip* clip;
  Recognition* result;
  // The user's prompt as tokens; empty if there is none.
  std::vector<int64_t> context;
  int64_t first_sample = 0;
  int attempt = 0;
  // The best attempt so far, and how it ranks: any that does not repeat itself beats all that do.
  std::optional<Hypothesis> best;
  std::pair<bool, double> best_rank;
  // The runner-up, if this window detected the language and it was close. An accent can tip that call, and heat does
  // not mend the wrong language, so the runner-up gets one try when the first attempt fails.
  std::string rival_language;
  bool trying_rival = false;

  std::span<const float> samples() const { return clip->samples.subspan(first_sample); }
};

class Whisper : public Recognizer {
 public:
  explicit Whisper(const GraphSource& graphs)
      : runner_(graphs),
        special_(SpecialTokens::from_metadata(runner_.metadata())),
        text_(ByteBpe::from_token_list(graphs.file("tokens.txt").view())),
        half_context_(runner_.metadata().integer("n_text_ctx", 16) / 2) {
    require(text_.size() == special_.end, "the token list has {} tokens, but the graph has {}", text_.size(),
            special_.end);
  }

  RecognizerLimits limits() const override {
    const double seconds = static_cast<double>(runner_.window_samples()) / kRecognizerSampleRate;
    const int clips = runner_.batch_size();
    return {.clip_seconds = seconds, .fixed_window = true, .batch_clips = clips, .batch_seconds = seconds * clips};
  }

  void check(const RecognitionOptions& options) const override {
    if (!special_.multilingual())
      return check_options(options, "this English-only Whisper", {.languages = {"en"}, .prompt = true});
    Abilities abilities{.translate = true, .prompt = true};
    for (const auto& language : special_.languages) abilities.languages.push_back(code_of(language));
    check_options(options, "this Whisper", abilities);
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const override {
    std::vector<Recognition> results(clips.size());
    std::deque<Window> waiting;
    for (size_t i = 0; i < clips.size(); ++i)
      waiting.push_back({&clips[i], &results[i], context_of(clips[i].recording->options)});
    while (!waiting.empty()) {
      // The rows of a batch are fed equally many tokens.
      std::vector<Window> batch;
      while (!waiting.empty() && std::ssize(batch) < runner_.batch_size() &&
             (batch.empty() || waiting.front().context.size() == batch[0].context.size())) {
        batch.push_back(std::move(waiting.front()));
        waiting.pop_front();
      }
      for (Window& window : decode(std::move(batch), monitor)) waiting.push_back(std::move(window));
    }
    return results;
  }

 private:
  static std::string code_of(const Language& language) {
    return language_code(language.first).value_or(language.first);
  }

  // The end of a long prompt counts. Half of the context stays free for the text, and four places for the task.
  std::vector<int64_t> context_of(const RecognitionOptions& options) const {
    if (trim(options.prompt).empty()) return {};
    std::vector<int64_t> tokens = text_.encode(" " + std::string(trim(options.prompt)));
    tokens.erase(tokens.begin(), tokens.end() - std::min<int64_t>(std::ssize(tokens), half_context_ - 4));
    tokens.insert(tokens.begin(), special_.previous());
    return tokens;
  }

  // `logits` are those after the start token alone. A recording keeps the language of its first window.
  const Language& language_of(Window& window, std::span<const float> logits) const {
    RecordingContext& recording = *window.clip->recording;
    for (const std::string& wanted : {window.trying_rival ? window.rival_language : "", recording.options.language,
                                      recording.detected_language, special_.default_language}) {
      const auto found = std::ranges::find(special_.languages, wanted, code_of);
      if (found != special_.languages.end()) return *found;
    }
    std::vector<const Language*> ranked;
    ranked.reserve(special_.languages.size());
    for (const Language& language : special_.languages) ranked.push_back(&language);
    const auto score = [&](const Language* language) { return logits[language->second]; };
    std::ranges::stable_sort(ranked, std::greater(), score);
    if (ranked.size() > 1 && score(ranked[0]) - score(ranked[1]) < kCloseCall)
      window.rival_language = code_of(*ranked[1]);
    recording.detected_language = code_of(*ranked[0]);
    return *ranked[0];
  }

  std::vector<int64_t> prompt_of(Window& window, std::span<const float> logits) const {
    std::vector<int64_t> prompt = window.context;
    prompt.push_back(special_.start);
    window.result->language = "en";
    if (!special_.multilingual()) return prompt;
    const Language& language = language_of(window, logits);
    window.result->language = code_of(language);
    const bool translate = window.clip->recording->options.translate;
    prompt.insert(prompt.end(), {language.second, translate ? special_.translate() : special_.transcribe()});
    return prompt;
  }

  // Returns the windows that need another run.
  std::vector<Window> decode(std::vector<Window> batch, const Monitor& monitor) const {
    std::vector<std::span<const float>> audio(batch.size());
    std::ranges::transform(batch, audio.begin(), &Window::samples);
    Stream stream = runner_.listen(audio, monitor);

    std::vector<std::vector<int64_t>> prompts(batch.size(), {special_.start});
    const std::vector<Tensor> first = Runner::next_logits(stream, prompts);
    std::vector<Hypothesis> hypotheses;
    std::vector<double> no_speech;
    for (size_t row = 0; row < batch.size(); ++row) {
      const std::span<const float> logits = first[row].values<float>();
      require(std::ssize(logits) == special_.count, "the decoder has {} tokens, but the encoder's metadata says {}",
              logits.size(), special_.count);
      prompts[row] = prompt_of(batch[row], logits);
      no_speech.push_back(std::exp(logits[special_.no_speech()] - log_sum_exp(logits)));
      hypotheses.emplace_back(special_, kTemperatureStep * static_cast<float>(batch[row].attempt));
    }
    stream.reset();
    generate(stream, std::move(prompts), hypotheses, monitor);

    std::vector<Window> unfinished;
    for (size_t row = 0; row < batch.size(); ++row) {
      if (!settle(batch[row], hypotheses[row], no_speech[row])) unfinished.push_back(std::move(batch[row]));
    }
    return unfinished;
  }

  void generate(Stream& stream, std::vector<std::vector<int64_t>> inputs, std::vector<Hypothesis>& hypotheses,
                const Monitor& monitor) const {
    std::vector<Hypothesis*> active(hypotheses.size());
    std::ranges::transform(hypotheses, active.begin(), [](Hypothesis& hypothesis) { return &hypothesis; });
    for (int64_t step = 0; step < half_context_ && !active.empty(); ++step) {
      monitor.throw_if_cancelled();
      const std::vector<Tensor> logits = Runner::next_logits(stream, inputs);
      std::vector<int64_t> kept;
      inputs.clear();
      for (int64_t row = 0; row < std::ssize(active); ++row) {
        active[row]->advance(logits[row].values<float>());
        if (active[row]->ended()) continue;
        kept.push_back(row);
        inputs.push_back({active[row]->tokens().back()});
      }
      if (std::erase_if(active, std::mem_fn(&Hypothesis::ended)) > 0) stream.select_rows(kept);
    }
  }

  // Keeps an attempt if it is the best so far. False if the window was changed to what must be tried next.
  bool judge(Window& window, const Hypothesis& hypothesis) const {
    const bool repetitive = is_repetitive(text_.decode(hypothesis.tokens()));
    const bool failed = repetitive || hypothesis.mean_log_probability() < kMinLogProbability;
    if (std::exchange(window.trying_rival, false)) {
      const std::string rival = std::exchange(window.rival_language, {});
      if (failed) {
        ++window.attempt;
        return false;
      }
      window.clip->recording->detected_language = rival;
    }
    const std::pair rank(!repetitive, hypothesis.mean_log_probability());
    if (!window.best || rank > window.best_rank) {
      window.best = hypothesis;
      window.best_rank = rank;
    }
    window.trying_rival = failed && !window.rival_language.empty();
    return !failed || (!window.trying_rival && ++window.attempt == kAttempts);
  }

  // Takes the text of an attempt. False if the window was changed to what must be tried next.
  bool settle(Window& window, const Hypothesis& hypothesis, double no_speech) const {
    if (hypothesis.mean_log_probability() < kMinLogProbability && no_speech > kMaxNoSpeechProbability) return true;
    if (!judge(window, hypothesis)) return false;

    const int64_t samples = std::ssize(window.samples());
    const auto seconds = [&](int64_t step) {
      return static_cast<double>(window.first_sample + std::min(step * kPositionSamples, samples)) /
             kRecognizerSampleRate;
    };
    const Hypothesis::Reading reading = window.best->read((samples + kPositionSamples - 1) / kPositionSamples);
    for (const Hypothesis::Span& span : reading.spans) {
      const std::string text(trim(text_.decode(span.text)));
      if (!text.empty()) window.result->phrases.push_back({seconds(span.start), seconds(span.end), text});
    }
    if (!reading.resume_at || samples - (*reading.resume_at * kPositionSamples) < kShortestRemainder) return true;
    window = {window.clip, window.result, std::move(window.context),
              window.first_sample + (*reading.resume_at * kPositionSamples)};
    return false;
  }

  Runner runner_;
  SpecialTokens special_;
  ByteBpe text_;
  int64_t half_context_;
};

}  // namespace

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs) {
  require(
      graphs.has_graph("decoder"),
      "it has no decoder, as a Core ML bundle is only the encoder for whisper.cpp; transcribe with the checkpoint or "
      "an ONNX export");
  return std::make_unique<Whisper>(graphs);
}

}  // namespace voxport::whisper
