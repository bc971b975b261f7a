#include "models/whisper/recognizer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "decode/scores.h"
#include "models/clips.h"
#include "models/whisper/config.h"
#include "models/whisper/phrases.h"
#include "models/whisper/search.h"
#include "text/byte_bpe.h"
#include "text/language.h"

namespace voxport::whisper {
namespace {

// The paper's rules for a window that went wrong: try again hotter, unless it holds no speech.
constexpr float kHottest = 1;
constexpr float kTemperatureStep = 0.2F;
constexpr double kMaxCompressionRatio = 2.4;
constexpr double kMinLogProbability = -1.0;
constexpr double kMaxNoSpeechProbability = 0.6;
// People do repeat themselves. Such a text loses to any that passes, but beats the gibberish of the hottest attempts.
constexpr double kRepetitionCost = 1.5;
// A language that scores within this of the detected one is at least a tenth as likely.
constexpr float kCloseCall = std::numbers::ln10_v<float>;
// Less than this at the end of a clip is the padding around speech, not a word that the model put off.
constexpr int64_t kShortestRemainder = kRecognizerSampleRate * 6 / 10;
// In the last 2 s of its window the model takes a word to be cut off, and leaves it for a next window that never comes.
constexpr double kUsableShare = 28.0 / 30;

// A code and its token.
using Language = std::pair<std::string, int64_t>;

// What is left to do for a clip.
struct Window {
  const Clip* clip;
  Recognition* result;
  // The user's prompt as tokens; empty if there is none.
  std::vector<int64_t> context;
  const Beam* beam;
  Stretch stretch;
  int attempt = 0;
  // The best attempt so far, and how it ranks: one that repeats itself without end loses to all others.
  std::optional<Hypothesis> best;
  std::pair<bool, double> best_rank;
  // The runner-up, if this window detected the language and it was close. An accent can tip that call, and heat does
  // not mend the wrong language, so the runner-up gets one try when the first attempt fails.
  std::string rival_language;
  bool trying_rival = false;

  const RecognitionOptions& options() const { return clip->recording->options; }
  float temperature() const {
    return static_cast<float>(options().temperature.value_or(0)) + (kTemperatureStep * static_cast<float>(attempt));
  }
  int rows() const { return temperature() > 0 ? 1 : beam->size; }
};

class Whisper : public Recognizer {
 public:
  explicit Whisper(const GraphSource& graphs)
      : runner_(graphs),
        special_(SpecialTokens::from_metadata(runner_.metadata())),
        text_(ByteBpe::from_token_list(graphs.file("tokens.txt").view())),
        half_context_(runner_.metadata().integer("n_text_ctx", 16) / 2),
        batch_clips_(graphs.mixes_rows() ? 1 : runner_.batch_size()) {
    check_token_count(text_.size(), special_.end);
  }

  RecognizerLimits limits() const override {
    const double seconds = static_cast<double>(runner_.window_samples()) / kRecognizerSampleRate;
    return {.clip_seconds = seconds * kUsableShare,
            .fixed_window = true,
            .skips_soft_speech = true,
            .batch_clips = batch_clips_,
            .batch_seconds = seconds * batch_clips_};
  }

  void check(const RecognitionOptions& options) const override {
    Abilities abilities{.translate = special_.multilingual(), .prompt = true, .temperature = true};
    if (!special_.multilingual()) abilities.languages = {"en"};
    for (const auto& language : special_.languages) abilities.languages.push_back(code_of(language));
    check_options(options, special_.multilingual() ? "this Whisper" : "this English-only Whisper", speller_, abilities);
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const override {
    std::vector<Recognition> results(clips.size());
    std::deque<Beam> beams;
    std::deque<Window> waiting;
    for (size_t i = 0; i < clips.size(); ++i) {
      const RecognitionOptions& options = clips[i].recording->options;
      beams.push_back(beam_of(options, speller_));
      waiting.push_back({&clips[i], &results[i], context_of(options), &beams.back(), {clips[i].samples}});
    }
    while (!waiting.empty()) {
      for (Window& window : decode(take_batch(waiting), monitor)) waiting.push_back(std::move(window));
    }
    return results;
  }

 private:
  static std::string code_of(const Language& language) {
    return language_code(language.first).value_or(language.first);
  }

  std::string spelling_of(int64_t token) const {
    return std::ranges::count(special_.suppressed, token) > 0 ? "" : text_.tokens()[token];
  }

  // The first window, and those that fit beside it. The rows of a batch are fed equally many tokens.
  std::vector<Window> take_batch(std::deque<Window>& waiting) const {
    std::vector<Window> batch;
    int free_rows = runner_.batch_size();
    for (auto window = waiting.begin(); window != waiting.end();) {
      if (!batch.empty() && (window->rows() > free_rows || window->context.size() != batch[0].context.size())) {
        ++window;
        continue;
      }
      free_rows -= window->rows();
      batch.push_back(std::move(*window));
      window = waiting.erase(window);
    }
    return batch;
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
    const bool translate = window.options().translate;
    prompt.insert(prompt.end(), {language.second, translate ? special_.translate() : special_.transcribe()});
    return prompt;
  }

  // Returns the windows that need another run.
  std::vector<Window> decode(std::vector<Window> batch, const Monitor& monitor) const {
    Stream stream = runner_.start(std::ssize(batch));
    std::vector<Tensor> keys(batch.size());
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      monitor.throw_if_cancelled();
      const Tensor heard = runner_.listen(stream, row, batch[row].stretch.samples());
      if (batch[row].options().word_times) keys[row] = heard;
    }

    std::vector<std::vector<int64_t>> prompts(batch.size(), {special_.start});
    const std::vector<Step> first = runner_.step(stream, prompts);
    std::vector<Search> searches;
    std::vector<double> no_speech;
    for (size_t row = 0; row < batch.size(); ++row) {
      const std::span<const float> logits = first[row].logits.values<float>();
      require(std::ssize(logits) == special_.count, "the decoder has {} tokens, but the encoder's metadata says {}",
              logits.size(), special_.count);
      prompts[row] = prompt_of(batch[row], logits);
      no_speech.push_back(probability_of(special_.no_speech(), logits));
      searches.emplace_back(special_, batch[row].temperature(), *batch[row].beam);
    }
    stream.reset();
    generate(runner_, stream, std::move(prompts), searches, half_context_, monitor);

    std::vector<Window> unfinished;
    for (size_t row = 0; row < batch.size(); ++row) {
      if (!settle(batch[row], searches[row].best(), no_speech[row], keys[row]))
        unfinished.push_back(std::move(batch[row]));
    }
    return unfinished;
  }

  // Keeps an attempt if it is the best so far. False if the window was changed to what must be tried next.
  bool judge(Window& window, const Hypothesis& hypothesis) const {
    const bool repetitive = compression_ratio(text_.decode(hypothesis.tokens())) > kMaxCompressionRatio;
    const bool failed = repetitive || hypothesis.mean_log_probability() < kMinLogProbability;
    if (std::exchange(window.trying_rival, false)) {
      const std::string rival = std::exchange(window.rival_language, {});
      if (failed) {
        ++window.attempt;
        return false;
      }
      window.clip->recording->detected_language = rival;
    }
    const std::pair rank(!repetitive || hypothesis.ended(),
                         hypothesis.mean_log_probability() - (repetitive ? kRepetitionCost : 0));
    if (!window.best || rank > window.best_rank) {
      window.best = hypothesis;
      window.best_rank = rank;
    }
    const bool at_hottest = window.temperature() + kTemperatureStep > kHottest + (kTemperatureStep / 100);
    if (!failed || at_hottest) return true;
    window.trying_rival = !window.rival_language.empty();
    if (!window.trying_rival) ++window.attempt;
    return false;
  }

  // Takes the text of an attempt. False if the window was changed to what must be tried next.
  bool settle(Window& window, const Hypothesis& hypothesis, double no_speech, const Tensor& keys) const {
    if (hypothesis.mean_log_probability() < kMinLogProbability && no_speech > kMaxNoSpeechProbability) return true;
    if (!judge(window, hypothesis)) return false;

    const Hypothesis::Reading reading = window.best->read(window.stretch.steps());
    const int64_t left =
        reading.resume_at ? std::ssize(window.stretch.samples()) - (*reading.resume_at * kPositionSamples) : 0;
    const bool resumes = left >= kShortestRemainder;
    add_phrases(window, reading.spans, resumes ? *reading.resume_at : window.stretch.steps(), no_speech, keys);
    if (!resumes) return true;
    window = {window.clip,
              window.result,
              std::move(window.context),
              window.beam,
              {window.clip->samples, std::ssize(window.clip->samples) - left}};
    return false;
  }

  // `spans` are what was said in the first `steps` of the window.
  void add_phrases(const Window& window, std::span<const Hypothesis::Span> spans, int64_t steps, double no_speech,
                   const Tensor& keys) const {
    if (spans.empty()) return;
    const Hypothesis& best = *window.best;
    const Decoding figures{.mean_log_probability = best.mean_log_probability(),
                           .no_speech_probability = no_speech,
                           .compression_ratio = compression_ratio(text_.decode(best.tokens())),
                           .temperature = std::round(best.temperature() * 1000) / 1000.0};
    std::vector<Phrase> phrases = phrases_of(best, spans, text_, window.stretch, figures);
    if (window.options().word_times) {
      std::vector<int64_t> starts;
      if (keys) {
        // The token after the last text takes the silence after it.
        const size_t count = std::min(spans.back().first + spans.back().text.size() + 1, best.queries().size());
        starts = runner_.aligner()->starts(std::span(best.queries()).first(count),
                                           keys.rows(0, std::min(steps, keys.size(0))));
        starts.push_back(steps);
      }
      add_words(phrases, best, spans, text_, window.stretch, starts);
    }
    for (Phrase& phrase : phrases) {
      if (!phrase.text.empty()) window.result->phrases.push_back(std::move(phrase));
    }
  }

  Runner runner_;
  SpecialTokens special_;
  ByteBpe text_;
  int64_t half_context_;
  int batch_clips_;
  Speller speller_{text_.size(), [this](int64_t token) { return spelling_of(token); }};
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
