#include "models/piper/runner.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numbers>
#include <random>

#include "models/piper/files.h"
#include "models/piper/layouts.h"

namespace voxport::piper {
namespace {

// Twenty minutes at the usual rate: many times what the longest sentence takes at the slowest speed.
constexpr int64_t kMostFrames = 100'000;

// By Box and Muller's method. The standard library's is slower, and differs between libraries.
Tensor normal_noise(const Sizes& sizes, float scale, std::mt19937_64& generator) {
  Tensor noise = Tensor::uninitialized(DType::f32, sizes);
  const std::span<float> values = noise.values<float>();
  const auto uniform = [&] { return static_cast<float>(static_cast<int32_t>(generator() >> 40U) + 1) / (1 << 24); };
  for (size_t i = 0; i < values.size(); i += 2) {
    const float radius = scale * std::sqrt(-2 * std::log(uniform()));
    const float angle = 2 * std::numbers::pi_v<float> * uniform();
    values[i] = radius * std::cos(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::sin(angle);
  }
  return noise;
}

std::vector<int64_t> in_samples(std::vector<int64_t> frames, int64_t hop) {
  for (int64_t& frame : frames) frame *= hop;
  return frames;
}

class WholeRunner final : public Runner {
 public:
  WholeRunner(std::unique_ptr<Session> graph, bool has_speakers) : graph_(std::move(graph)) {
    std::vector<std::string_view> names;
    for (const Port& port : graph_->inputs()) names.push_back(port.name);
    if (!names.empty()) names.pop_back();  // The noise.
    const std::string expected = fmt("input, input_lengths, scales{}", has_speakers ? ", sid" : "");
    require(join(names) == expected, "its graph takes {}, and its JSON file is for one that takes {}", join(names),
            expected);
    const Metadata metadata(graph_->metadata());
    if (!metadata.has(kLatentKey)) return;
    noise_per_id_ = noise_per_id(metadata.integer(kLatentKey, 1, 4096));
    hop_ = metadata.integer(kHopKey, 1, 4096);
  }

  Sound run(std::span<const int64_t> ids, const InferenceSettings& inference, const SayRequest& request,
            const Monitor& /*monitor*/) const override {
    const int64_t count = std::ssize(ids);
    std::vector<Tensor> inputs = {
        Tensor::of(ids, {1, count}), Tensor::of(std::vector{count}),
        Tensor::of(std::vector{inference.noise_scale, inference.length_scale, inference.duration_noise_scale})};
    if (inference.speaker) inputs.push_back(Tensor::of(std::vector{*inference.speaker}));
    std::mt19937_64 generator(request.seed);
    inputs.push_back(normal_noise({count * noise_per_id_}, 1, generator));
    const std::vector<Tensor> outputs = graph_->run(std::move(inputs));
    Sound sound{clamped_samples(outputs.at(0))};
    if (hop_ > 0)
      sound.starts = in_samples(first_frames(outputs.at(1).to(DType::f32).values<float>(), kMostFrames), hop_);
    return sound;
  }

 private:
  std::unique_ptr<Session> graph_;
  // A published graph reads its noise in a circle, and gives no durations.
  int64_t noise_per_id_ = 514;
  int64_t hop_ = 0;
};

class SplitRunner final : public Runner {
 public:
  explicit SplitRunner(const GraphSource& graphs) {
    // The encoder's many small nodes take longer to load than both other graphs.
    auto others =
        std::async(std::launch::async, [&] { return std::pair(graphs.load("flow"), graphs.load("vocoder")); });
    encoder_ = graphs.load("encoder");
    std::tie(flow_, vocoder_) = others.get();
    const Metadata metadata(vocoder_->metadata());
    hop_ = metadata.integer(kHopKey, 1, 4096);
    context_ = metadata.integer(kContextKey);
  }

  Sound run(std::span<const int64_t> ids, const InferenceSettings& inference, const SayRequest& request,
            const Monitor& monitor) const override {
    const auto run_graph = [&](const Session& graph, std::vector<Tensor> inputs) {
      monitor.throw_if_cancelled();
      if (inference.speaker) inputs.push_back(Tensor::of(std::vector{*inference.speaker}));
      return graph.run(std::move(inputs));
    };
    std::mt19937_64 generator(request.seed);
    const int64_t count = std::ssize(ids);
    const std::vector<Tensor> text = run_graph(
        *encoder_,
        {Tensor::of(ids, {1, count}), normal_noise({1, count, 2}, inference.duration_noise_scale, generator)});
    std::vector<float> durations;
    for (const float exact : text.at(0).values<float>()) durations.push_back(std::ceil(exact * inference.length_scale));
    const std::vector<int64_t> firsts = first_frames(durations, kMostFrames);
    const int64_t frames = firsts.back();
    Sound sound{.starts = in_samples(firsts, hop_)};
    if (frames == 0) return sound;

    const Tensor noise = normal_noise({1, frames, text.at(1).size(-1)}, inference.noise_scale, generator);
    const Tensor latent = run_graph(*flow_, {text.at(1), text.at(2), tokens_of_frames(firsts), noise}).at(0).row(0);
    // A file is cut as a stream is, so that both have the same samples.
    int64_t length = request.opens_script ? kFirstPieceFrames : kMostPieceFrames;
    for (int64_t done = 0; done < frames; length = std::min(3 * length, kMostPieceFrames)) {
      const int64_t end = frames - done <= length + (length / 2) ? frames : done + length;
      const int64_t first = std::max<int64_t>(done - context_, 0);
      const Tensor piece = latent.rows(first, std::min(end + context_, frames) - first);
      const Tensor audio = run_graph(*vocoder_, {piece.reshaped({1, piece.size(0), piece.size(1)})}).at(0).row(0);
      const std::vector<float> samples = clamped_samples(audio.rows((done - first) * hop_, (end - done) * hop_));
      if (request.stream) request.stream(samples);
      sound.samples.insert(sound.samples.end(), samples.begin(), samples.end());
      done = end;
    }
    return sound;
  }

 private:
  static constexpr int64_t kFirstPieceFrames = 32;
  static constexpr int64_t kMostPieceFrames = 512;

  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> flow_;
  std::unique_ptr<Session> vocoder_;
  int64_t hop_ = 0;
  int64_t context_ = 0;
};

}  // namespace

std::unique_ptr<Runner> Runner::of_whole(std::unique_ptr<Session> graph, bool has_speakers) {
  return std::make_unique<WholeRunner>(std::move(graph), has_speakers);
}

std::unique_ptr<Runner> Runner::load(const GraphSource& graphs, bool has_speakers) {
  if (graphs.is_published())
    return of_whole(load_published_graph(graphs.published_file(), graphs.engine()), has_speakers);
  if (graphs.has_graph("model")) return of_whole(graphs.load("model"), has_speakers);
  return std::make_unique<SplitRunner>(graphs);
}

}  // namespace voxport::piper
