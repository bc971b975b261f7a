#include "models/speecht5/synthesizer.h"

#include <algorithm>
#include <array>

#include "models/speecht5/options.h"
#include "models/speecht5/voice.h"
#include "text/tokenizers/piece_encoder.h"

namespace voxport::speecht5 {
namespace {

// The model was trained on single sentences, and loses its place in much more than this.
constexpr int64_t kLongestUtterance = 300;

// Typeset marks, and what stands in for them in a vocabulary that lacks them.
constexpr auto kPlainMarks = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u2013", "-"}, {"\u2026", "..."}});

PieceEncoder read_tokenizer(const GraphSource& graphs) {
  std::map<std::string, int64_t> added;
  if (const Config listed = graphs.config("added_tokens.json")) {
    // A fine-tune adds the letters of its language. "<mask>" in a text is only text.
    for (const auto& [token, id] : listed.entries()) {
      if (!token.starts_with('<') || !token.ends_with('>')) added[token] = id.integer();
    }
  }
  const Bytes model = graphs.file(kTokenizerFile);
  return with_context(kTokenizerFile, [&] { return PieceEncoder(model, added); });
}

TokenBatch padded_batch(const std::vector<std::vector<int64_t>>& texts, std::vector<uint64_t> seeds) {
  const Sizes sizes = {std::ssize(texts), std::ssize(std::ranges::max(texts, {}, std::ranges::size))};
  TokenBatch batch{Tensor::zeros(DType::i64, sizes), Tensor::zeros(DType::i64, sizes), std::move(seeds)};
  for (int64_t row = 0; row < sizes[0]; ++row) {
    std::ranges::copy(texts[row], batch.ids.row(row).values<int64_t>().begin());
    std::fill_n(batch.mask.row(row).values<int64_t>().begin(), texts[row].size(), 1);
  }
  return batch;
}

class SpeechT5Synthesizer : public Synthesizer {
 public:
  explicit SpeechT5Synthesizer(const GraphSource& graphs) : tokenizer_(read_tokenizer(graphs)), generator_(graphs) {}

  const Generator& generator() const { return generator_; }
  int sample_rate() const override { return generator_.sample_rate(); }

  SynthesizerLimits limits() const override {
    // A character can be more than one token.
    const int64_t characters = std::min(kLongestUtterance, generator_.settings().encoder.positions / 2);
    return {.utterance_characters = static_cast<int>(characters),
            .batch_utterances = generator_.batch_size(),
            .language = tokenizer_.knows("0123456789") ? "" : "en",
            .voices = kArcticVoices,
            .speaker_size = generator_.settings().speaker_size};
  }

  SynthesisCapabilities capabilities() const override {
    SynthesisCapabilities can{{.model = "SpeechT5", .options = option_table().names(), .languages = {"en"}}};
    can.options.emplace_back("voice_file");
    can.advice = {{"language", "a fine-tune speaks the language that it was trained on, so leave out `language`"},
                  {"voice", "or give an x-vector as `voice_file`"}};
    can.voices = speaker_names();
    can.makes_spectrograms = true;
    return can;
  }

  void check_values(const SynthesisOptions& options) const override {
    generation_options(options).check();
    if (!options.voice_file.empty()) read_voice(options, generator_.settings().speaker_size);
  }

  bool fits_stored_voice(const fs::path& file) const override {
    return looks_like_x_vector(file, generator_.settings().speaker_size);
  }

  std::u32string unsayable(std::string_view text, const SynthesisOptions& /*options*/,
                           const Monitor& /*monitor*/) const override {
    return tokenizer_.encode(with_plain_marks(std::string(text))).unknown;
  }

  std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                 const Monitor& monitor) const override {
    std::vector<Speech> results(utterances.size());
    std::vector<Speech*> spoken;
    std::vector<std::vector<int64_t>> texts;
    std::vector<uint64_t> seeds;
    for (size_t i = 0; i < utterances.size(); ++i) {
      PieceEncoder::Encoded encoded = tokenizer_.encode(with_plain_marks(utterances[i].text));
      results[i].unsaid = encoded.unknown;
      if (!encoded.has_known) continue;
      spoken.push_back(&results[i]);
      texts.emplace_back(std::move(encoded.ids)).push_back(generator_.settings().end_token);
      seeds.push_back(utterances[i].seed);
    }
    if (spoken.empty()) return results;

    const Tensor speaker = read_voice(options, generator_.settings().speaker_size);
    const std::vector<Generated> rows =
        generator_.generate(padded_batch(texts, seeds), speaker, generation_options(options), monitor);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].cut_off) spoken[i]->ending = Ending::length_limit;
      if (options.spectrogram) {
        spoken[i]->spectrogram = rows[i].spectrogram;
      } else {
        spoken[i]->samples = generator_.vocode(rows[i].spectrogram, monitor);
      }
    }
    return results;
  }

 private:
  GenerationOptions generation_options(const SynthesisOptions& given) const {
    const Options options = option_table().read(given.family);
    const GenerationOptions& usual = generator_.default_options();
    return {.threshold = options.threshold.value_or(usual.threshold),
            .min_length_ratio = options.min_length_ratio.value_or(usual.min_length_ratio),
            .max_length_ratio = options.max_length_ratio.value_or(usual.max_length_ratio)};
  }

  std::string with_plain_marks(std::string text) const {
    for (const auto& [mark, plain] : kPlainMarks) {
      if (!tokenizer_.knows(mark)) text = replace_all(text, mark, plain);
    }
    return text;
  }

  PieceEncoder tokenizer_;
  Generator generator_;
};

}  // namespace

std::unique_ptr<Synthesizer> load_synthesizer(const GraphSource& graphs) {
  return std::make_unique<SpeechT5Synthesizer>(graphs);
}

const Generator& generator_of(const Synthesizer& synthesizer) {
  const auto* own = dynamic_cast<const SpeechT5Synthesizer*>(&synthesizer);
  if (own == nullptr) fail_usage("only a SpeechT5 model takes token ids");
  return own->generator();
}

}  // namespace voxport::speecht5
