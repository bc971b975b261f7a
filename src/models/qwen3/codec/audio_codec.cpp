#include "models/qwen3/codec/audio_codec.h"

#include "models/qwen3/codec/names.h"
#include "models/qwen3/codec/runner.h"

namespace voxport::qwen3 {
namespace {

// Runs a graph of one input.
template <class T>
std::vector<T> first_output(const Session& session, const Tensor& input, DType dtype) {
  const Tensor output = session.run({input}).at(0).to(dtype);
  return {output.values<T>().begin(), output.values<T>().end()};
}

class Qwen3AudioCodec final : public AudioCodec {
 public:
  explicit Qwen3AudioCodec(const GraphSource& graphs)
      : encoder_(graphs.load(kCodecEncoderGraph)), decoder_(graphs.load(kCodecDecoderGraph)), stream_decoder_(graphs) {}

  int sample_rate() const override { return static_cast<int>(stream_decoder_.sample_rate()); }
  size_t codes_per_frame() const override { return stream_decoder_.groups(); }

  std::vector<int64_t> encode(std::span<const float> samples) const override {
    return first_output<int64_t>(*encoder_, Tensor::of<float>(samples, {1, 1, std::ssize(samples)}), DType::i64);
  }

  std::vector<float> decode(std::span<const int64_t> codes) const override {
    const int64_t groups = stream_decoder_.groups();
    return first_output<float>(*decoder_, Tensor::of<int64_t>(codes, {1, std::ssize(codes) / groups, groups}),
                               DType::f32);
  }

  StreamDecoder open_stream() const override {
    return [this, state = stream_decoder_.start()](std::span<const int64_t> codes) mutable {
      return stream_decoder_.decode(state, codes);
    };
  }

 private:
  std::unique_ptr<Session> encoder_;
  std::unique_ptr<Session> decoder_;
  CodecDecoder stream_decoder_;
};

}  // namespace

std::unique_ptr<AudioCodec> load_audio_codec(const GraphSource& graphs) {
  return std::make_unique<Qwen3AudioCodec>(graphs);
}

}  // namespace voxport::qwen3
