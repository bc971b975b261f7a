#include "models/whisper/runner.h"

#include <algorithm>

#include "models/whisper/layouts.h"
#include "models/whisper/network.h"

namespace voxport::whisper {
namespace {

constexpr int64_t kMaxPositions = 15000;

Graph front_end_graph(int64_t samples, int64_t mels) {
  Graph graph("front_end");
  graph.output("mel", log_mel(graph.input("audio", DType::f32, {1, samples}), mels));
  return graph;
}

}  // namespace

Runner::Runner(const GraphSource& graphs)
    : encoder_(graphs.load("encoder")),
      decoder_(graphs.load("decoder")),
      metadata_(encoder_->metadata()),
      window_samples_(kPositionSamples *
                      (metadata_.has("n_audio_ctx") ? metadata_.integer("n_audio_ctx", 1, kMaxPositions) : 1500)),
      front_end_(graphs.engine().compile(front_end_graph(window_samples_, metadata_.integer("n_mels", 1)))),
      declared_states_(Stream::declared_states(*decoder_)) {
  const Port& keys = encoder_->outputs().at(encoder_->outputs().size() - 1);
  const bool has_queries = std::ranges::count(decoder_->outputs(), kAlignmentQueries, &Port::name) == 1;
  if (keys.name == kAlignmentKeys && keys.sizes.size() == 4 && keys.sizes[3] > 0 && has_queries)
    aligner_.emplace(graphs.engine(), keys.sizes[3]);
}

int Runner::batch_size() const {
  // sherpa-onnx's decoder copies every cache at every step, and has one offset for all rows.
  if (declared_states_.empty()) return 1;
  // Rows share each read of the weights, but each holds keys and values of its own.
  constexpr double kMemoryBudget = 500e6;
  double row_bytes = 1;
  for (const Port& port : encoder_->outputs())
    row_bytes += static_cast<double>(element_count(port.sizes) * size_of(port.dtype));
  return static_cast<int>(std::clamp(kMemoryBudget / row_bytes, 4.0, 16.0));
}

Stream Runner::start(int64_t rows) const {
  return {*decoder_, declared_states_.empty() ? sherpa_states() : declared_states_, rows};
}

// One window already keeps the encoder's matrix products efficient, so a batch would only take more memory.
Tensor Runner::encode(Stream& stream, int64_t row, std::span<const float> window) const {
  const Tensor audio = Tensor::zeros(DType::f32, {1, window_samples_});
  std::copy_n(window.begin(), std::min<int64_t>(std::ssize(window), window_samples_), audio.values<float>().begin());
  const std::vector<Tensor> outputs = encoder_->run(front_end_->run({audio}), stream.places(row));
  stream.set(row, outputs);
  return aligner_ ? outputs.back().row(0) : Tensor();
}

Stream Runner::excerpt(const Stream& stream, int64_t row, Stream::Positions part, int64_t filled) const {
  const int64_t positions = window_samples_ / kPositionSamples;
  filled = std::clamp<int64_t>(filled, 1, positions);
  const int64_t first = std::clamp<int64_t>(part.first, 0, filled - 1);
  const int64_t count = std::clamp<int64_t>(part.count, 1, filled - first);
  std::vector<Stream::Positions> runs;
  for (int64_t done = 0; done < filled; done += count) runs.push_back({first, std::min(count, filled - done)});
  if (filled < positions) runs.push_back({filled, positions - filled});
  Stream one = start(1);
  one.set_from(0, stream, row, runs);
  return one;
}

Stream Runner::start_without_audio() const {
  Stream one = start(1);
  one.set_zeros(window_samples_ / kPositionSamples);
  return one;
}

std::vector<DecoderOutput> Runner::step(Stream& stream, const std::vector<std::vector<int64_t>>& tokens) const {
  const int64_t count = std::ssize(tokens.at(0));
  std::vector<int64_t> flat;
  for (const std::vector<int64_t>& row : tokens) flat.insert(flat.end(), row.begin(), row.end());
  const std::vector<Tensor> outputs = stream.run({Tensor::of<int64_t>(flat, {stream.rows(), count})}, count);
  const Tensor& logits = outputs.at(0);
  std::vector<DecoderOutput> rows;
  rows.reserve(stream.rows());
  for (int64_t row = 0; row < stream.rows(); ++row)
    rows.push_back({logits.row(row).row(logits.size(1) - 1), aligner_ ? outputs.back().row(row) : Tensor()});
  return rows;
}

}  // namespace voxport::whisper
