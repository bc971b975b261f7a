#include "models/speecht5/generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "graph/graph.h"
#include "models/common/config_bounds.h"
#include "models/speecht5/decoding.h"
#include "models/speecht5/layouts.h"

namespace voxport::speecht5 {
namespace {

// Rows share each read of the decoder's weights, and each holds a cache of about 1 MB for a second of speech.
constexpr int kBatchRows = 6;
// The vocoder takes long spectrograms in pieces, as its activations are 0.1 MB for each frame.
constexpr int64_t kPieceFrames = 512;

Settings bundled_settings(const GraphSource& graphs) {
  return Settings(Config::parse_json(graphs.file("config.json").view(), "config.json"));
}

// optimum-intel's vocoder does not state it.
int sample_rate_of(const Metadata& vocoder) {
  if (!vocoder.has(kSampleRateKey)) return 16000;
  return static_cast<int>(vocoder.integer(kSampleRateKey, kLowestSampleRate, kHighestSampleRate));
}

GenerationOptions read_defaults(const Config& config) {
  GenerationOptions options;
  options.threshold = config["threshold"].number_or(options.threshold);
  options.min_length_ratio = config["minlenratio"].number_or(options.min_length_ratio);
  options.max_length_ratio = config["maxlenratio"].number_or(options.max_length_ratio);
  return options;
}

// i64 [1, tokens], without its padding.
Tensor text_of(const TokenBatch& batch, int64_t row, const Settings& c) {
  const Tensor all = batch.ids.row(row).to(DType::i64);
  const Tensor mask = batch.mask ? batch.mask.row(row).to(DType::i64) : Tensor();
  std::vector<int64_t> ids;
  for (int64_t i = 0; i < all.count(); ++i) {
    if (mask && mask.values<int64_t>()[i] == 0) continue;
    const int64_t id = ids.emplace_back(all.values<int64_t>()[i]);
    require(id >= 0 && id < c.vocabulary, "token {} is not among the model's {}", id, c.vocabulary);
    require(id != c.pad_token, "the padding token {} is in a text; give a mask that is 0 there", id);
  }
  require(!ids.empty() && std::ssize(ids) <= c.encoder.positions, "a text has {} tokens; the model takes 1 to {}",
          ids.size(), c.encoder.positions);
  return Tensor::of<int64_t>(ids, {1, std::ssize(ids)});
}

int64_t steps_for(double ratio, const Tensor& text, const Settings& c) {
  const double steps = static_cast<double>(text.count()) * ratio / static_cast<double>(c.step_frames);
  return static_cast<int64_t>(std::min(steps, static_cast<double>(c.decoder.positions)));
}

void append(std::vector<float>& all, const Tensor& more) {
  const std::span<const float> values = more.values<float>();
  all.insert(all.end(), values.begin(), values.end());
}

// queries [layers, steps, width] and keys [layers, tokens, width] to probabilities [layers, heads, steps, tokens].
Graph attention_graph(const Settings& c) {
  Graph graph("cross_attention");
  const auto by_head = [&](const std::string& name) {
    return split_heads(graph.input(name, DType::f32, {c.decoder.layers, Dim::named(name), c.width}), c.decoder.heads);
  };
  const Value queries = by_head("queries");
  const Value keys = by_head("keys");
  graph.output("weights", softmax(matmul(queries * (1 / std::sqrt(keys.dim(3).fixed())), transpose(keys))));
  return graph;
}

}  // namespace

void GenerationOptions::check() const {
  if (!(max_length_ratio > 0)) fail_option("max_length_ratio", "`max_length_ratio` must be above 0");
  if (min_length_ratio > max_length_ratio) {
    fail_option("min_length_ratio", "`min_length_ratio` ({}) is above `max_length_ratio` ({})", min_length_ratio,
                max_length_ratio);
  }
}

struct Generator::Row {
  Tensor text;
  std::mt19937 random;
  int64_t min_steps;
  int64_t max_steps;

  int64_t steps = 0;
  std::vector<float> frames;
  std::vector<float> queries;
  bool cut_off = false;

  // Not by a distribution of the standard library, whose results differ between platforms.
  void sample_noise(const Tensor& noise) {
    for (float& value : noise.values<float>()) value = static_cast<float>(random() >> 8U) * 0x1p-24F;
  }

  // Returns whether the row goes on.
  bool add_frames(const Decoding::Frames& step, int64_t index, const GenerationOptions& options) {
    append(frames, step.spectrum.row(index));
    if (options.cross_attention) append(queries, step.queries.row(index));
    const Tensor stop = step.stop.row(index);
    const std::span<const float> chances = stop.values<float>();
    const float total = std::accumulate(chances.begin(), chances.end(), 0.0F);
    require(std::isfinite(total), "the decoder gave a NaN; its weights are damaged, or their precision is too low");
    if (++steps < min_steps) return true;
    cut_off = total < options.threshold;
    return cut_off && steps < max_steps;
  }
};

Generator::Generator(const GraphSource& graphs)
    : engine_(graphs.engine()),
      settings_(bundled_settings(graphs)),
      defaults_(read_defaults(graphs.config("generation_config.json"))),
      encoder_(graphs.load("encoder_model")),
      decoder_(graphs.load("decoder_model")),
      postnet_(graphs.load("postnet")),
      vocoder_(graphs.load("vocoder")),
      sample_rate_(sample_rate_of(Metadata(vocoder_->metadata()))) {}

int Generator::batch_size() const { return Decoding::is_own(*decoder_) ? kBatchRows : 1; }

void Generator::decode(std::span<Row> rows, const Tensor& speaker, const GenerationOptions& options,
                       const Monitor& monitor) const {
  std::vector<Row*> running;
  std::vector<Tensor> texts;
  for (Row& row : rows) {
    running.push_back(&row);
    texts.push_back(row.text);
  }
  const std::unique_ptr<Decoding> decoding = Decoding::start(*encoder_, *decoder_, texts, speaker, settings_);
  while (true) {
    monitor.throw_if_cancelled();
    const int64_t count = std::ssize(running);
    const Tensor noise = Tensor::uninitialized(DType::f32, {count, settings_.prenet_layers, settings_.prenet_units});
    for (int64_t i = 0; i < count; ++i) running[i]->sample_noise(noise.row(i));
    const Decoding::Frames step = decoding->step(noise);

    std::vector<int64_t> kept;
    for (int64_t i = 0; i < count; ++i) {
      if (!running[i]->add_frames(step, i, options)) continue;
      running[kept.size()] = running[i];
      kept.push_back(i);
    }
    if (kept.empty()) return;
    if (std::ssize(kept) < count) decoding->keep(kept);
    running.resize(kept.size());
  }
}

// The decoder's fused attention keeps no probabilities, so they are computed again from its queries.
Tensor Generator::cross_attention(const Row& row) const {
  const Settings& c = settings_;
  const Tensor by_step = Tensor::of<float>(row.queries, {row.steps, c.decoder.layers, c.width});
  const std::vector<Tensor> memory = encoder_->run({row.text});
  std::vector<float> queries;
  std::vector<float> keys;
  for (int64_t layer = 0; layer < c.decoder.layers; ++layer) {
    for (int64_t step = 0; step < row.steps; ++step) append(queries, by_step.row(step).row(layer));
    append(keys, memory.at(2 * layer).to(DType::f32));
  }
  return engine_.compile(attention_graph(c))
      ->run({Tensor::of<float>(queries, {c.decoder.layers, row.steps, c.width}),
             Tensor::of<float>(keys, {c.decoder.layers, row.text.count(), c.width})})
      .at(0);
}

std::vector<Generated> Generator::generate(const TokenBatch& batch, const Tensor& speaker,
                                           const GenerationOptions& options, const Monitor& monitor) const {
  const Settings& c = settings_;
  options.check();
  if (batch.ids.rank() != 2 || batch.ids.size(0) != std::ssize(batch.seeds) ||
      (batch.mask && batch.mask.sizes() != batch.ids.sizes())) {
    fail_usage("expected ids [rows, tokens], a mask of that shape and a seed for each row; found {}, {} and {} seeds",
               to_string(batch.ids.sizes()), to_string(batch.mask.sizes()), batch.seeds.size());
  }
  if (options.cross_attention && !Decoding::is_own(*decoder_)) {
    fail_usage("a bundle in optimum-intel's layout does not show its cross-attention; run the checkpoint");
  }
  require(speaker.count() == c.speaker_size, "the speaker vector has {} numbers, and the model takes {}",
          speaker.count(), c.speaker_size);

  std::vector<Row> rows;
  for (const uint64_t seed : batch.seeds) {
    const Tensor text = text_of(batch, std::ssize(rows), c);
    rows.push_back({.text = text,
                    .random = std::mt19937(static_cast<uint32_t>(seed ^ (seed >> 32U))),
                    .min_steps = steps_for(options.min_length_ratio, text, c),
                    .max_steps = steps_for(options.max_length_ratio, text, c)});
  }
  for (size_t first = 0; first < rows.size(); first += batch_size()) {
    decode(std::span(rows).subspan(first, std::min<size_t>(batch_size(), rows.size() - first)),
           speaker.to(DType::f32).reshaped({1, c.speaker_size}), options, monitor);
  }

  std::vector<Generated> results;
  for (const Row& row : rows) {
    const Tensor raw = Tensor::of<float>(row.frames, {row.steps, 1, c.step_frames, c.mels});
    results.push_back({.spectrogram = postnet_->run({raw}).at(0).row(0),
                       .cross_attention = options.cross_attention ? cross_attention(row) : Tensor(),
                       .cut_off = row.cut_off});
  }
  return results;
}

std::vector<float> Generator::vocode(const Tensor& spectrogram, const Monitor& monitor) const {
  const Metadata metadata(vocoder_->metadata());
  const int64_t frames = spectrogram.size(0);
  // Only our own vocoders say how far they look.
  const int64_t pieces = metadata.has(kContextKey) ? (frames + kPieceFrames - 1) / kPieceFrames : 1;
  const int64_t context = metadata.integer_or(kContextKey, 0);
  const int64_t hop = metadata.integer_or(kHopKey, 0);
  std::vector<float> samples;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    monitor.throw_if_cancelled();
    const int64_t start = frames * piece / pieces;
    const int64_t end = frames * (piece + 1) / pieces;
    const int64_t first = std::max<int64_t>(start - context, 0);
    const int64_t count = std::min(end + context, frames) - first;
    const Tensor audio = vocoder_->run({spectrogram.rows(first, count).reshaped({1, count, settings_.mels})}).at(0);
    const int64_t skipped = (start - first) * hop;
    append(samples, audio.row(0).rows(skipped, end == frames ? audio.count() - skipped : (end - start) * hop));
  }
  return samples;
}

}  // namespace voxport::speecht5
