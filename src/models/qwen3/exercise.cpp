#include "models/qwen3/exercise.h"

#include <numeric>

#include "audio/source.h"
#include "models/qwen3/codec/names.h"
#include "models/qwen3/codec/runner.h"
#include "models/qwen3/generator.h"

namespace voxport::qwen3 {
namespace {

constexpr int64_t kFrames = 4;

// What speaking leaves for the graphs that it does not use.
struct Spoken {
  Tensor prefill;
  Tensor hidden;
  std::vector<int64_t> codes;
};

Spoken speak(const GraphSource& graphs, Voice voice, const Monitor& monitor) {
  const LanguageModel model(graphs);
  const Prompt prompt(model, {.voice = std::move(voice)}, model.tokenize("Hello, this is a test."));
  const Tensor hidden = model.open_talker()->add(prompt.prefill()).hidden;
  const auto attempt = std::make_shared<Attempt>(Attempt{.min_frames = kFrames, .max_frames = kFrames});
  Generator generator(model, {.first = {.top_k = 50}, .others = {.top_k = 50}});
  for (generator.add(attempt, prompt, /*seed=*/0); !attempt->ending; generator.step()) monitor.throw_if_cancelled();
  return {prompt.prefill(), hidden.row(0), attempt->codes};
}

void run_without_caches(const GraphSource& graphs, const Spoken& spoken) {
  const int64_t count = spoken.prefill.size(1);
  std::vector<int64_t> positions(3 * count);
  for (auto row = positions.begin(); row != positions.end(); row += count) std::iota(row, row + count, 0);
  graphs.load("talker")->run({spoken.prefill, Tensor::of<int64_t>(positions, {3, 1, count}),
                              Tensor::of<int64_t>(std::vector<int64_t>(count, 1), {1, count})});
  const Tensor frames = Tensor::of<int64_t>(spoken.codes, {kFrames, std::ssize(spoken.codes) / kFrames});
  graphs.load("code_predictor")->run({spoken.hidden, frames.rows(0, 1)});
}

void decode(const GraphSource& graphs, const CodecDecoder& decoder, std::span<const int64_t> codes) {
  const int64_t frames = std::ssize(codes) / decoder.groups();
  DecoderState state = decoder.start();
  decoder.decode(state, codes.first(frames / 2 * decoder.groups()));
  decoder.decode(state, codes.subspan(frames / 2 * decoder.groups()));
  if (graphs.has_graph(kCodecDecoderGraph))
    graphs.load(kCodecDecoderGraph)->run({Tensor::of<int64_t>(codes, {1, frames, decoder.groups()})});
}

}  // namespace

void exercise(const GraphSource& graphs, const fs::path& recording, Monitor& monitor) {
  const CodecDecoder decoder(graphs);
  std::vector<float> samples = read_audio(recording, static_cast<int>(decoder.sample_rate()), monitor);
  // A second and a half shows as much as more would.
  samples.resize(decoder.sample_rate() * 3 / 2);
  Voice voice;
  if (graphs.has_graph(kSpeakerEncoderGraph)) voice.speaker_embedding = embed_speaker(graphs, samples);
  std::vector<int64_t> codes;
  if (graphs.has_graph(kCodecEncoderGraph)) codes = encode_audio(graphs, samples);
  monitor.throw_if_cancelled();

  const Spoken spoken = speak(graphs, std::move(voice), monitor);
  if (graphs.has_graph("talker")) run_without_caches(graphs, spoken);
  if (codes.empty()) codes = spoken.codes;
  decode(graphs, decoder, codes);
}

}  // namespace voxport::qwen3
