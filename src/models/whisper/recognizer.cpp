#include "models/whisper/recognizer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>

#include "base/profile.h"
#include "decode/scores.h"
#include "models/common/clips.h"
#include "models/whisper/fallback.h"
#include "models/whisper/graphs/config.h"
#include "models/whisper/options.h"
#include "models/whisper/phrases.h"
#include "models/whisper/search.h"
#include "models/whisper/trained_prompt.h"
#include "text/spoken/english/english.h"
#include "text/tokenizers/byte_bpe.h"
#include "text/unicode/language.h"

namespace voxport::whisper {
namespace {

// Less than this at the end of a clip is the padding around speech, not a word that the model left for the next window.
constexpr int64_t kShortestRemainder = kRecognizerSampleRate * 6 / 10;
// In the last 2 s of its window the model takes a word to be cut off, and leaves it for a next window that never comes.
constexpr double kUsableShare = 28.0 / 30;

// What is left to do for a clip.
struct Window {
  const Clip* clip;
  Recognition* result;
  // The user's prompt as tokens; empty if there is none.
  std::vector<int64_t> context;
  const Beam* beam;
  WindowAudio audio;
  bool failed_with_store = false;
  // From the first attempt on.
  std::optional<Fallback> fallback;
  std::optional<Hypothesis> best;
  Decoding best_metrics;

  const RecognitionOptions& options() const { return clip->recording->options; }
  bool is_unfinished() const { return clip->guide != nullptr && clip->guide->is_unfinished; }
  float first_temperature() const { return static_cast<float>(options().temperature); }
  float temperature() const { return fallback ? fallback->temperature() : first_temperature(); }
  int rows() const { return temperature() > 0 ? 1 : beam->size; }
};

SpecialTokens with_usual_codes(SpecialTokens special) {
  for (auto& [code, token] : special.languages) code = language_code(code).value_or(code);
  return special;
}

// A text and its translation share little but names and punctuation.
bool are_alike(std::vector<int64_t> first, std::vector<int64_t> second) {
  std::ranges::sort(first);
  std::ranges::sort(second);
  std::vector<int64_t> shared;
  std::ranges::set_intersection(first, second, std::back_inserter(shared));
  return 3 * shared.size() > std::max(first.size(), second.size());
}

// Its decoder was pruned, and then trained on transcription alone. Asked to translate, it transcribes.
bool is_turbo(const Metadata& metadata) {
  return metadata.integer_or("n_audio_layer", 0) == 32 && metadata.integer_or("n_text_layer", 0) == 4;
}

class Whisper : public Recognizer {
 public:
  explicit Whisper(const GraphSource& graphs)
      : runner_(graphs),
        special_(with_usual_codes(SpecialTokens::from_metadata(runner_.metadata()))),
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
            .batch_seconds = seconds * batch_clips_,
            .quick_seconds = runner_.is_sensitive() ? kMostSensitiveSeconds : seconds};
  }

  RecognitionCapabilities capabilities() const override {
    const bool multilingual = special_.multilingual();
    RecognitionCapabilities can =
        beam_search_capabilities(multilingual ? "this Whisper" : "this English-only Whisper", {}, speller_);
    can.options.insert(can.options.end(), {"prompt", "temperature", "timestamps", "whole_windows"});
    if (!multilingual) can.languages = {"en"};
    for (const auto& [code, token] : special_.languages) can.languages.push_back(code);
    if (is_turbo(runner_.metadata()) && !special_.translates) {
      can.advice["translate"] =
          "whisper-turbo cannot translate, as it was trained only to transcribe; use whisper-large-v3 or a smaller one";
    } else if (multilingual) {
      can.options.emplace_back("translate");
    }
    return can;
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
  std::string spelling_of(int64_t token) const {
    return std::ranges::count(special_.suppressed, token) > 0 ? "" : text_.tokens()[token];
  }

  // The rows of a batch are fed equally many tokens, to which only guided ones can be padded.
  bool go_together(const Window& first, const Window& second) const {
    const bool is_guided = first.clip->guide != nullptr;
    return prompt_of(first).size() == prompt_of(second).size() && is_guided == (second.clip->guide != nullptr) &&
           (!is_guided || runner_.checks_drafts());
  }

  // The first window, and those that fit beside it.
  std::vector<Window> take_batch(std::deque<Window>& waiting) const {
    std::vector<Window> batch;
    int free_rows = runner_.batch_size();
    for (auto window = waiting.begin(); window != waiting.end();) {
      if (!batch.empty() && (window->rows() > free_rows || !go_together(*window, batch[0]))) {
        ++window;
        continue;
      }
      free_rows -= window->rows();
      batch.push_back(std::move(*window));
      window = waiting.erase(window);
    }
    return batch;
  }

  // Only the end of a long prompt is kept. Half of the context stays free for the text, and four places for the task.
  std::vector<int64_t> context_of(const RecognitionOptions& options) const {
    if (trim(options.prompt).empty()) return {};
    std::vector<int64_t> tokens = text_.encode(" " + std::string(trim(options.prompt)));
    tokens.erase(tokens.begin(), tokens.end() - std::min<int64_t>(std::ssize(tokens), half_context_ - 4));
    tokens.insert(tokens.begin(), special_.previous());
    return tokens;
  }

  std::span<const float> logits_of(const DecoderOutput& step) const {
    return special_.checked(step.logits.values<float>());
  }

  TrainedPrompt trained() const {
    const std::scoped_lock lock(mutex_);
    if (!trained_) trained_ = find_trained_prompt(runner_, special_);
    return *trained_;
  }

  bool translates(const Window& window) const { return window.options().translate || special_.translates; }

  // Empty if it is to be detected.
  std::string given_language(const Window& window) const {
    if (!special_.multilingual()) return "en";
    for (const std::string& language :
         {window.result->language, window.options().language, special_.default_language}) {
      if (special_.token_of(language)) return language;
    }
    return {};
  }

  // Its prompt names no language and no task, and its result no language.
  bool has_bare_prompt(const Window& window) const {
    return !trained().has_language && given_language(window).empty() && !translates(window);
  }

  WindowInput input_of(const Window& window) const {
    const bool whole = window.failed_with_store || option_table().read(window.options().family).whole_windows ||
                       (runner_.is_sensitive() && given_language(window) != "en");
    return {window.audio.samples(), whole, window.options().word_times};
  }

  LanguageProbabilities detect_language(Stream stream) const {
    const DecoderOutput step = runner_.step(stream, {{special_.start}})[0];
    return LanguageProbabilities::from_logits(special_, logits_of(step));
  }

  std::vector<double> language_changes(const Window& window, const LanguageProbabilities& detected, Stream& stream,
                                       int64_t row, const Monitor& monitor) const {
    const ProfiledStage stage("detecting languages");
    const std::span<const float> samples = window.clip->samples;
    const auto within_window = [&](TimeSpan part) {
      const int64_t first = sample_at(samples, part.start) / kPositionSamples;
      const int64_t count = (sample_at(samples, part.end) / kPositionSamples) - first;
      return detect_language(runner_.excerpt(stream, row, {first, count}, window.audio.steps()));
    };
    const auto alone = [&](TimeSpan part) {
      const WindowInput input{samples_in(samples, part), input_of(window).computes_padding};
      return detect_language(runner_.encode({&input, 1}, monitor).stream);
    };
    return find_language_changes(detected, window.clip->utterances, window.audio.seconds(window.audio.steps()),
                                 {within_window, alone});
  }

  // Chooses the languages to try, from the `logits` after the start token alone. False if the window is not to be
  // decoded, since it holds several.
  bool begin(Window& window, std::span<const float> logits, Stream& stream, int64_t row, const Monitor& monitor) const {
    std::vector<Candidate> languages{{given_language(window)}};
    if (languages[0].language.empty() && !has_bare_prompt(window)) {
      const auto detected = LanguageProbabilities::from_logits(special_, logits);
      std::string& usual = window.clip->recording->detected_language;
      window.result->language_changes = language_changes(window, detected, stream, row, monitor);
      if (!window.result->language_changes.empty()) {
        if (usual.empty()) usual = detected.best().language;
        return false;
      }
      // A translation scores about the same for any source language, so trying several would decide nothing.
      languages =
          translates(window) ? std::vector{Candidate{detected.best().language}} : candidates_of(detected, usual);
    }
    window.fallback.emplace(std::move(languages), window.first_temperature(),
                            /*raises_temperature=*/!window.clip->is_retry && !window.is_unfinished());
    return true;
  }

  std::vector<int64_t> prompt_of(const Window& window) const {
    const std::string language = window.fallback ? window.fallback->language() : "";
    std::vector<int64_t> prompt = window.context;
    std::ranges::copy(
        has_bare_prompt(window) ? std::vector{special_.start} : special_.prompt(language, translates(window)),
        std::back_inserter(prompt));
    return prompt;
  }

  // A guided window is decoded without timestamps, which its known words lack. They are left out if they are too many.
  Prefix prefix_of(const Window& window) const {
    // A loop must not hold up the next update for long. Some scripts take this many tokens for a second of speech.
    constexpr double kMostTokensInSecond = 40;
    Prefix prefix{.prompt = prompt_of(window), .most_steps = half_context_};
    const Guide* guide = window.clip->guide;
    if (guide == nullptr) return prefix;
    prefix.forced = {special_.no_timestamps};
    --prefix.most_steps;
    const std::vector<int64_t> known = guide->known.empty() ? std::vector<int64_t>() : text_.encode(" " + guide->known);
    const std::vector<int64_t> draft = text_.encode(guide->draft);
    if (std::ssize(known) + std::ssize(draft) > half_context_ * 3 / 4) return prefix;
    prefix.forced.insert(prefix.forced.end(), known.begin(), known.end());
    prefix.draft = draft;
    prefix.most_steps -= std::ssize(known) + std::ssize(draft);
    const double new_seconds = std::max(window.audio.seconds(window.audio.steps()) - guide->known_seconds, 0.25);
    if (guide->is_unfinished)
      prefix.most_steps = std::min<int64_t>(prefix.most_steps, std::lround(kMostTokensInSecond * new_seconds));
    return prefix;
  }

  // Returns the windows that need another run.
  std::vector<Window> decode(std::vector<Window> batch, const Monitor& monitor) const {
    const bool timestamps = trained().has_timestamps;
    std::vector<WindowInput> inputs(batch.size());
    std::ranges::transform(batch, inputs.begin(), [&](const Window& window) { return input_of(window); });
    auto [stream, keys] = runner_.encode(inputs, monitor);

    const std::vector<DecoderOutput> first = runner_.step(stream, {batch.size(), {special_.start}});
    std::vector<int64_t> rows;
    std::vector<Prefix> prefixes;
    std::vector<Search> searches;
    for (int64_t row = 0; row < std::ssize(batch); ++row) {
      monitor.throw_if_cancelled();
      Window& window = batch[row];
      const std::span<const float> logits = logits_of(first[row]);
      if (!window.fallback && !begin(window, logits, stream, row, monitor)) continue;
      rows.push_back(row);
      prefixes.push_back(prefix_of(window));
      searches.emplace_back(special_, window.temperature(), *window.beam, window.options().timestamps && timestamps);
    }
    if (rows.empty()) return {};
    stream.reset();
    if (rows.size() < batch.size()) stream.select_rows(rows);
    generate(runner_, stream, prefixes, searches, monitor);

    std::vector<Window> unfinished;
    for (auto search = searches.begin(); const int64_t row : rows) {
      const double no_speech = probability_of(special_.no_speech(), logits_of(first[row]));
      if (!finish_attempt(batch[row], search++->best(), no_speech, keys[row]))
        unfinished.push_back(std::move(batch[row]));
    }
    return unfinished;
  }

  // Records the result of an attempt. False if the window was changed to what must be tried next.
  bool finish_attempt(Window& window, const Hypothesis& hypothesis, double no_speech, const Tensor& keys) const {
    const std::string text = text_.decode(hypothesis.tokens());
    const Decoding metrics{.mean_log_probability = hypothesis.mean_log_probability(),
                           .no_speech_probability = no_speech,
                           .compression_ratio = compression_ratio(text),
                           .temperature = std::round(hypothesis.temperature() * 1000) / 1000.0};
    Fallback& fallback = *window.fallback;
    const bool english =
        given_language(window).empty() && !has_bare_prompt(window) && !translates(window) && looks_like_english(text);
    if (english) fallback.suspect_english();
    const bool same_english = english && window.best && are_alike(window.best->tokens(), hypothesis.tokens()) &&
                              looks_like_english(text_.decode(window.best->tokens()));
    if (fallback.record(metrics, hypothesis.ended(), same_english)) {
      window.best = hypothesis;
      window.best_metrics = metrics;
    }
    if (fallback.failed() && !window.is_unfinished() && runner_.uses_store(input_of(window))) {
      window = {window.clip, window.result, std::move(window.context),
                window.beam, window.audio,  /*failed_with_store=*/true};
      return false;
    }
    if (fallback.silent()) return true;
    if (!fallback.done()) return false;

    window.result->language = fallback.best_language();
    std::string& usual = window.clip->recording->detected_language;
    if (usual.empty() && fallback.passed()) usual = fallback.best_language();

    const Hypothesis::Segmentation segmentation = window.best->segment(window.audio.steps());
    const int64_t left =
        segmentation.resume_at ? std::ssize(window.audio.samples()) - (*segmentation.resume_at * kPositionSamples) : 0;
    const bool resumes = left >= kShortestRemainder;
    add_phrases(window, segmentation.spans, resumes ? *segmentation.resume_at : window.audio.steps(), keys);
    if (!resumes) return true;
    window = {window.clip,
              window.result,
              std::move(window.context),
              window.beam,
              {window.clip->samples, std::ssize(window.clip->samples) - left}};
    return false;
  }

  // `spans` are what was said in the first `steps` of the window.
  void add_phrases(const Window& window, std::span<const Hypothesis::Span> spans, int64_t steps,
                   const Tensor& keys) const {
    if (spans.empty()) return;
    const Hypothesis& best = *window.best;
    std::vector<Phrase> phrases = phrases_of(best, spans, text_, window.audio, window.best_metrics);
    if (window.options().word_times) {
      std::vector<int64_t> starts;
      if (keys) {
        // The token after the last text takes the silence after it.
        const size_t count = std::min<size_t>(spans.back().first + spans.back().text.size() + 1, best.queries().size());
        starts = runner_.aligner()->starts(std::span(best.queries()).first(count),
                                           keys.rows(0, std::min(steps, keys.size(0))));
        starts.push_back(steps);
      }
      add_words(phrases, best, spans, text_, window.audio, starts);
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
  mutable std::mutex mutex_;
  mutable std::optional<TrainedPrompt> trained_;  // Found on first use.
  Speller speller_{text_.size(), [this](int64_t token) { return spelling_of(token); }};
};

}  // namespace

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs) {
  require(
      Runner::has_decoder(graphs),
      "it has no decoder, as a Core ML bundle is only the encoder for whisper.cpp; transcribe with the checkpoint or "
      "an ONNX export");
  return std::make_unique<Whisper>(graphs);
}

}  // namespace voxport::whisper
