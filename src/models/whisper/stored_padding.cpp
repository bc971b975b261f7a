#include "models/whisper/stored_padding.h"

#include <cmath>

#include "decode/scores.h"
#include "models/whisper/graphs/config.h"
#include "models/whisper/vocabulary/tokens.h"

namespace voxport::whisper {
namespace {

// whisper-tiny, base and small have 0.001. turbo has 0.03, as it hesitates between a comma and a full stop.
constexpr double kMostDivergence = 0.1;
// Those three have up to 0.04, and turbo about 0.2.
constexpr double kMostLanguageDivergence = 0.08;
constexpr int64_t kMostTestedTokens = 16;

double divergence(std::span<const float> expected, std::span<const float> found) {
  const float expected_total = log_sum_exp(expected);
  double sum = log_sum_exp(found) - expected_total;
  for (size_t i = 0; i < expected.size(); ++i) sum += std::exp(expected[i] - expected_total) * (expected[i] - found[i]);
  return sum;
}

// turbo encodes the language in its padding frames, and the store's are English. No other language is built in, but
// speech that is played backwards sounds like one.
double language_divergence(const Runner& runner, std::span<const float> sample, const Monitor& monitor) {
  const SpecialTokens special = SpecialTokens::from_metadata(runner.metadata());
  if (!special.multilingual()) return 0;
  const std::vector<float> foreign(sample.rbegin(), sample.rend());
  const std::array<WindowInput, 2> windows = {{{foreign, /*computes_padding=*/true}, {foreign}}};
  Stream stream = runner.encode(windows, monitor).stream;
  const std::vector<DecoderOutput> rows = runner.step(stream, {{special.start}, {special.start}});
  return divergence(rows[0].logits.values<float>(), rows[1].logits.values<float>());
}

}  // namespace

double padding_divergence(const Runner& runner, std::span<const float> sound, const Monitor& monitor) {
  const SpecialTokens special = SpecialTokens::from_metadata(runner.metadata());
  const std::array<WindowInput, 2> windows = {{{sound, /*computes_padding=*/true}, {sound}}};
  Stream stream = runner.encode(windows, monitor).stream;
  std::vector<int64_t> tokens = special.prompt(special.default_language, special.translates);
  tokens.push_back(special.no_timestamps);
  const int64_t most_tokens = std::min(kMostTestedTokens, runner.metadata().integer("n_text_ctx", 16) / 2);
  double sum = 0;
  int64_t count = 0;
  for (; count < most_tokens && tokens.back() != special.end; ++count) {
    const std::vector<DecoderOutput> rows = runner.step(stream, {tokens, tokens});
    const std::span<const float> expected = special.checked(rows[0].logits.values<float>());
    sum += divergence(expected, rows[1].logits.values<float>());
    tokens = {best_index(expected)};
  }
  return sum / static_cast<double>(count);
}

std::map<std::string, std::string> precompute_padding(const GraphSource& graphs, std::span<const float> sample,
                                                      Monitor& monitor) {
  Runner runner(graphs);
  // The sample's end, so that the store and the test below do not have the same sound at the same positions.
  constexpr size_t kSpeechSamples = (PackedAudio::kLeastPositions - PackedAudio::kMarginPositions) * kPositionSamples;
  const Tensor store = runner.record_padding(sample.last(std::min(kSpeechSamples, sample.size())));
  if (!store) return {};
  runner.use_padding(store);
  if (!runner.uses_store({sample})) return {};
  const bool keeps_words = padding_divergence(runner, sample, monitor) <= kMostDivergence;  // False for a NaN.
  if (!keeps_words) {
    monitor.note("This model's words change with the silence after a clip, so it will compute whole windows.");
    return {};
  }
  const bool keeps_language = language_divergence(runner, sample, monitor) <= kMostLanguageDivergence;
  if (!keeps_language)
    monitor.note("This model needs whole windows for all but short clips whose language is given as English.");
  return {{std::string(kPaddingFile), std::string(store.bytes())},
          {std::string(kPaddingFactsFile), fmt(R"({{"sensitive": {}}})", !keeps_language)}};
}

}  // namespace voxport::whisper
