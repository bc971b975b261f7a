#include "models/qwen3/codec/runner.h"

#include <algorithm>

#include "base/error.h"
#include "models/common/config_bounds.h"
#include "models/qwen3/codec/names.h"

namespace voxport::qwen3 {
namespace {

// Bounds the memory of a run: a frame takes some megabytes on its way to samples.
constexpr int64_t kFramesAtOnce = 32;
constexpr int64_t kBlockFrames = 8;

// Every input but the first is state, and so is every output but the first.
std::vector<Tensor> empty_state(const Session& session, std::string_view name) {
  const std::vector<Port>& ports = session.inputs();
  require(!ports.empty() && ports.size() == session.outputs().size() &&
              std::ranges::all_of(ports, [](const Port& port) { return port.sizes.size() == 3; }),
          "{} lacks the inputs and outputs of a streaming graph; export the model again", name);
  std::vector<Tensor> state;
  for (const Port& port : std::span(ports).subspan(1)) {
    state.push_back(Tensor::zeros(port.dtype, {1, port.sizes[1], port.sizes[2]}));
  }
  return state;
}

// frames [count, width], to the graph's first output.
Tensor advance(const Session& session, std::vector<Tensor>& state, const Tensor& frames) {
  std::vector<Tensor> inputs = {frames.reshaped({1, frames.size(0), frames.size(1)})};
  inputs.insert(inputs.end(), state.begin(), state.end());
  const std::vector<Tensor> outputs = session.run(std::move(inputs));
  state.assign(outputs.begin() + 1, outputs.end());
  return outputs[0].row(0);
}

Tensor rows_from(const Tensor& frames, int64_t first, int64_t end) {
  return frames.rows(first, std::min(kFramesAtOnce, end - first));
}

template <class T>
std::vector<T> vector_of(const Tensor& tensor) {
  const std::span<const T> values = tensor.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace

CodecDecoder::CodecDecoder(const GraphSource& graphs)
    : latent_(graphs.load(kLatentStreamGraph)),
      wave_(graphs.load(kWaveStreamGraph)),
      start_{empty_state(*latent_, kLatentStreamGraph), empty_state(*wave_, kWaveStreamGraph)} {
  const Metadata metadata(wave_->metadata());
  sample_rate_ = metadata.integer(kSampleRateKey, kLowestSampleRate, kHighestSampleRate);
  frame_samples_ = metadata.integer(kFrameSamplesKey, 1);
  codebook_size_ = metadata.integer(kCodebookSizeKey, 1);
  context_frames_ = metadata.integer(kContextFramesKey);
  groups_ = latent_->inputs()[0].sizes[2];
  require(groups_ > 0, "{} does not say how many codes a frame has; export the model again", kLatentStreamGraph);
}

Tensor CodecDecoder::as_frames(std::span<const int64_t> codes) const {
  require(std::ssize(codes) % groups_ == 0, "{} codes do not make whole frames of {}", codes.size(), groups_);
  for (const int64_t code : codes) {
    if (code < 0 || code >= codebook_size_) fail("the codec has codes from 0 to {}, not {}", codebook_size_ - 1, code);
  }
  return Tensor::of<int64_t>(codes, {std::ssize(codes) / groups_, groups_});
}

// The last bits of attention depend on a frame's place in its run, and later rounding would magnify that. So the runs
// are the same blocks however the frames come: an open one is filled up with zeros, and run again when more has come.
Tensor CodecDecoder::next_latents(DecoderState& state, const Tensor& frames) const {
  std::vector<float> latents;
  for (int64_t first = 0; first < frames.size(0);) {
    std::vector<int64_t>& codes = state.open_block;
    const int64_t known = std::ssize(codes) / groups_;
    const int64_t count = std::min(kBlockFrames - known, frames.size(0) - first);
    std::ranges::copy(frames.rows(first, count).values<int64_t>(), std::back_inserter(codes));
    const Tensor block = Tensor::zeros(DType::i64, {kBlockFrames, groups_});
    std::ranges::copy(codes, block.values<int64_t>().begin());
    std::vector<Tensor> after = state.latent;
    const Tensor made = advance(*latent_, after, block);
    std::ranges::copy(made.rows(known, count).values<float>(), std::back_inserter(latents));
    if (known + count == kBlockFrames) {
      state.latent = std::move(after);
      codes.clear();
    }
    first += count;
  }
  return Tensor::of<float>(latents, {frames.size(0), std::ssize(latents) / frames.size(0)});
}

std::vector<float> CodecDecoder::decode(DecoderState& state, std::span<const int64_t> codes) const {
  const Tensor frames = as_frames(codes);
  std::vector<float> samples;
  samples.reserve(frames.size(0) * frame_samples_);
  for (int64_t first = 0; first < frames.size(0); first += kFramesAtOnce) {
    const Tensor latents = next_latents(state, rows_from(frames, first, frames.size(0)));
    const Tensor waveform = advance(*wave_, state.wave, latents);
    const std::span<const float> made = waveform.values<float>();
    samples.insert(samples.end(), made.begin(), made.end());
  }
  return samples;
}

void CodecDecoder::skip(DecoderState& state, std::span<const int64_t> codes) const {
  const Tensor frames = as_frames(codes);
  const int64_t unheard = std::max<int64_t>(frames.size(0) - context_frames_, 0);
  for (int64_t first = 0; first < unheard; first += kFramesAtOnce) {
    next_latents(state, rows_from(frames, first, unheard));
  }
  decode(state, codes.subspan(unheard * groups_));
}

std::vector<int64_t> encode_audio(const GraphSource& graphs, std::span<const float> audio) {
  require(!audio.empty(), "there is no audio to encode");
  const Tensor samples = Tensor::of<float>(audio, {1, 1, std::ssize(audio)});
  return vector_of<int64_t>(graphs.load(kCodecEncoderGraph)->run({samples}).at(0).to(DType::i64));
}

std::vector<float> embed_speaker(const GraphSource& graphs, std::span<const float> audio) {
  const std::unique_ptr<Session> session = graphs.load(kSpeakerEncoderGraph);
  const int64_t fewest = Metadata(session->metadata()).integer(kFewestSamplesKey);
  require(std::ssize(audio) >= fewest, "{} samples are too few to tell a voice by; at least {} are needed",
          audio.size(), fewest);
  return vector_of<float>(session->run({Tensor::of<float>(audio, {1, std::ssize(audio)})}).at(0));
}

}  // namespace voxport::qwen3
