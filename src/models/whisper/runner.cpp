#include "models/whisper/runner.h"

#include <algorithm>
#include <numeric>

#include "models/whisper/graphs/layouts.h"
#include "models/whisper/graphs/network.h"
#include "models/whisper/graphs/optimum_layout.h"
#include "models/whisper/graphs/tuned_layout.h"

namespace voxport::whisper {
namespace {

constexpr int64_t kMaxPositions = 15000;
constexpr int64_t kMostSensitivePositions = 50 * kMostSensitiveSeconds;

Graph front_end_graph(const Dim& samples, int64_t mels) {
  Graph graph("front_end");
  graph.output("mel", log_mel(graph.input("audio", DType::f32, {1, samples}), mels));
  return graph;
}

// optimum's names are longer.
std::string name_among(const GraphSource& graphs, const std::string& usual) {
  for (const std::string& name : {usual, usual + "_model", usual + "_model_merged"}) {
    if (graphs.has_graph(name)) return name;
  }
  return usual;
}

}  // namespace

bool Runner::has_decoder(const GraphSource& graphs) { return graphs.has_graph(name_among(graphs, "decoder")); }

Runner::Runner(const GraphSource& graphs)
    : encoder_(graphs.load(name_among(graphs, "encoder"))),
      decoder_(graphs.load(name_among(graphs, "decoder"))),
      metadata_(encoder_->metadata()),
      window_samples_(kPositionSamples *
                      (metadata_.has("n_audio_ctx") ? metadata_.integer("n_audio_ctx", 1, kMaxPositions) : 1500)),
      declared_states_(Stream::declared_states(*decoder_)) {
  if (PackedAudio::is_layout_of(*encoder_)) packed_.emplace(*encoder_, *decoder_, window_positions());
  if (packed_ && graphs.has_file(kPaddingFile)) {
    is_sensitive_ = graphs.config(kPaddingFactsFile)["sensitive"].boolean_or(false);
    const Bytes store = graphs.file(kPaddingFile);
    use_padding(Tensor::view(DType::u8, {std::ssize(store.view())}, store));
  }
  front_end_ = graphs.engine().compile(
      front_end_graph(packed_ ? Dim::named("samples") : Dim(window_samples_), metadata_.integer("n_mels", 1)));
  checks_drafts_ = std::ranges::count(decoder_->inputs(), kScoredPort, &Port::name) == 1;
  const Port& keys = encoder_->outputs().at(encoder_->outputs().size() - 1);
  const bool has_queries = std::ranges::count(decoder_->outputs(), kAlignmentQueries, &Port::name) == 1;
  if (keys.name == kAlignmentKeys && keys.sizes.size() == 4 && keys.sizes[3] > 0 && has_queries)
    aligner_.emplace(graphs.engine(), keys.sizes[3]);
}

int Runner::batch_size() const {
  // sherpa-onnx's and optimum's ONNX decoders copy their caches at every step, and have one offset for all rows.
  if (declared_states_.empty()) return 1;
  constexpr double kFewestRows = 4;
  if (gives_hidden_states()) return static_cast<int>(kFewestRows);
  // Rows share each read of the weights, but each holds keys and values of its own.
  constexpr double kMemoryBudget = 500e6;
  double row_bytes = 1;
  if (packed_) {
    row_bytes += static_cast<double>(packed_->row_bytes());
  } else {
    for (const Port& port : encoder_->outputs())
      row_bytes += static_cast<double>(element_count(port.sizes) * size_of(port.dtype));
  }
  return static_cast<int>(std::clamp(kMemoryBudget / row_bytes, kFewestRows, 16.0));
}

Stream Runner::start(int64_t rows) const {
  if (!declared_states_.empty()) return {*decoder_, declared_states_, rows};
  return {*decoder_, gives_hidden_states() ? merged_decoder_states(decoder_->inputs().size()) : sherpa_states(), rows};
}

bool Runner::gives_hidden_states() const { return encoder_->outputs().at(0).name == kHiddenStates; }

int64_t Runner::window_positions() const { return window_samples_ / kPositionSamples; }

int64_t Runner::positions_for(const WindowInput& window) const {
  const int64_t sound = (std::ssize(window.sound) + kPositionSamples - 1) / kPositionSamples;
  const bool whole = !packed_ || window.computes_padding || (is_sensitive_ && sound > kMostSensitivePositions);
  return whole ? window_positions() : packed_->positions_for(sound);
}

Tensor Runner::mel_of(const WindowInput& window) const {
  const Tensor audio = Tensor::zeros(DType::f32, {1, positions_for(window) * kPositionSamples});
  std::copy_n(window.sound.begin(), std::min<int64_t>(std::ssize(window.sound), audio.count()),
              audio.values<float>().begin());
  return front_end_->run({audio}).at(0);
}

Tensor Runner::record_padding(std::span<const float> sound) const {
  return packed_ ? packed_->record(mel_of({sound, /*computes_padding=*/true})) : Tensor();
}

void Runner::use_padding(const Tensor& store) {
  if (packed_) packed_->use_store(store);
}

// One window already keeps the encoder's matrix products efficient, so a batch would only take more memory.
Runner::Encoded Runner::encode(std::span<const WindowInput> windows, const Monitor& monitor) const {
  Encoded encoded{start(std::ssize(windows))};
  Stream& stream = encoded.stream;
  int64_t most_positions = 0;
  for (const WindowInput& window : windows) most_positions = std::max(most_positions, positions_for(window));
  if (packed_) packed_->reserve(stream, most_positions);
  for (int64_t row = 0; row < stream.rows(); ++row) {
    monitor.throw_if_cancelled();
    const Tensor mel = mel_of(windows[row]);
    Tensor last;
    if (packed_) {
      last = packed_->encode(stream, row, mel);
    } else {
      const std::vector<Tensor> outputs = encoder_->run({mel}, stream.places(row));
      stream.set(row, outputs);
      last = outputs.back();
    }
    encoded.keys.push_back(aligner_ && windows[row].is_aligned ? last.row(0) : Tensor());
  }
  return encoded;
}

Stream Runner::excerpt(Stream& stream, int64_t row, Stream::Positions part, int64_t filled) const {
  const int64_t positions = window_positions();
  filled = std::clamp<int64_t>(filled, 1, positions);
  const int64_t first = std::clamp<int64_t>(part.first, 0, filled - 1);
  const int64_t count = std::clamp<int64_t>(part.count, 1, filled - first);
  Stream one = start(1);
  if (packed_) {
    PackedAudio::excerpt(one, stream, row, {first, count}, filled);
    return one;
  }
  std::vector<Stream::Positions> runs;
  for (int64_t done = 0; done < filled; done += count) runs.push_back({first, std::min(count, filled - done)});
  if (filled < positions) runs.push_back({filled, positions - filled});
  one.set_from(0, stream, row, runs);
  return one;
}

Stream Runner::start_without_audio() const {
  Stream one = start(1);
  packed_ ? packed_->without_audio(one) : one.set_zeros(window_positions());
  return one;
}

std::vector<Tensor> Runner::run_decoder(Stream& stream, const std::vector<std::vector<int64_t>>& tokens,
                                        int64_t first_scored) const {
  const int64_t count = std::ssize(tokens.at(0));
  std::vector<int64_t> flat;
  for (const std::vector<int64_t>& row : tokens) flat.insert(flat.end(), row.begin(), row.end());
  std::vector<Tensor> inputs = {Tensor::of<int64_t>(flat, {stream.rows(), count})};
  if (packed_) std::ranges::copy(packed_->decoder_padding(), std::back_inserter(inputs));
  if (decoder_->inputs().back().name == kIgnoredBranchPort) inputs.push_back(Tensor::zeros(DType::boolean, {1}));
  if (checks_drafts_) {
    std::vector<int64_t> scored(count - first_scored);
    std::iota(scored.begin(), scored.end(), first_scored);
    inputs.push_back(Tensor::of(scored));
  }
  return stream.run(std::move(inputs), count);
}

std::vector<DecoderOutput> Runner::step(Stream& stream, const std::vector<std::vector<int64_t>>& tokens) const {
  const int64_t last = std::ssize(tokens.at(0)) - 1;
  const std::vector<Tensor> outputs = run_decoder(stream, tokens, last);
  const Tensor& logits = outputs.at(0);
  std::vector<DecoderOutput> rows(stream.rows());
  for (int64_t row = 0; row < stream.rows(); ++row) {
    rows[row].logits = logits.row(row).row(logits.size(1) - 1);
    if (aligner_) rows[row].queries = checks_drafts_ ? outputs.back().row(row).row(last) : outputs.back().row(row);
  }
  return rows;
}

std::vector<std::vector<DecoderOutput>> Runner::feed(Stream& stream, const std::vector<std::vector<int64_t>>& tokens,
                                                     int64_t first_scored) const {
  const int64_t count = std::ssize(tokens.at(0));
  std::vector<std::vector<DecoderOutput>> rows(stream.rows(), std::vector<DecoderOutput>(count));
  if (!checks_drafts_) {
    require(stream.rows() == 1, "these graphs are fed one row at a time");
    // Without queries to keep, what is not scored can go in at once.
    for (int64_t first = 0, end = aligner_ ? 1 : first_scored + 1; first < count; first = end++)
      rows[0][end - 1] = step(stream, {{tokens[0].begin() + first, tokens[0].begin() + end}})[0];
    return rows;
  }
  const std::vector<Tensor> outputs = run_decoder(stream, tokens, first_scored);
  for (int64_t row = 0; row < stream.rows(); ++row) {
    for (int64_t place = 0; place < count; ++place) {
      if (place >= first_scored) rows[row][place].logits = outputs.at(0).row(row).row(place - first_scored);
      if (aligner_) rows[row][place].queries = outputs.back().row(row).row(place);
    }
  }
  return rows;
}

}  // namespace voxport::whisper
