#include "models/speecht5/decoding.h"

#include <algorithm>

#include "engine/stream.h"

namespace voxport::speecht5 {
namespace {

// [1, positions, width], lengthened with zeros.
Tensor padded(const Tensor& memory, int64_t positions) {
  if (memory.size(1) == positions) return memory;
  Tensor longer = Tensor::zeros(memory.dtype(), {1, positions, memory.size(2)});
  std::ranges::copy(memory.bytes().substr(0, longer.bytes().size()), longer.data());
  return longer;
}

class OwnDecoding : public Decoding {
 public:
  OwnDecoding(const Session& encoder, const Session& decoder, const std::vector<Tensor>& texts, const Tensor& speaker,
              const Settings& c)
      : stream_(decoder, Stream::declared_states(decoder), std::ssize(texts)),
        last_(Tensor::zeros(DType::f32, {std::ssize(texts), 1, c.mels})) {
    const int64_t longest = std::ranges::max(texts, {}, &Tensor::count).count();
    // One text fills the encoder's products; padding would only add to them.
    for (int64_t row = 0; row < stream_.rows(); ++row) {
      std::vector<Tensor> fixed = {speaker, Tensor::of(std::vector{texts[row].count()})};
      for (const Tensor& memory : encoder.run({texts[row]})) fixed.push_back(padded(memory, longest));
      stream_.set(row, fixed);
      rows_.push_back(row);
    }
  }

  Frames step(const Tensor& noise) override {
    const Tensor frames = Tensor::uninitialized(DType::f32, {stream_.rows(), 1, last_.size(2)});
    for (int64_t row = 0; row < stream_.rows(); ++row) {
      std::ranges::copy(last_.row(rows_[row]).row(last_.size(1) - 1).bytes(), frames.row(row).data());
      rows_[row] = row;
    }
    const std::vector<Tensor> outputs =
        stream_.run(noise.count() > 0 ? std::vector{frames, noise} : std::vector{frames});
    last_ = outputs.at(0);
    return {outputs.at(0), outputs.at(1), outputs.at(2)};
  }

  void keep(const std::vector<int64_t>& rows) override {
    stream_.select_rows(rows);
    rows_ = rows;
  }

 private:
  Stream stream_;
  // The frames of the step before, and which of their rows go on.
  Tensor last_;
  std::vector<int64_t> rows_;
};

// optimum-intel's own decoder attends to padding, and no decoder of this layout can drop a row's cross-attention.
class OptimumDecoding : public Decoding {
 public:
  OptimumDecoding(const Session& encoder, const Session& decoder, const Tensor& text, const Tensor& speaker,
                  const Settings& c)
      : stream_(decoder, Stream::declared_states(decoder), 1),
        inputs_({Tensor::zeros(DType::f32, {1, 1, c.mels}), speaker}) {
    std::ranges::move(encoder.run({text}), std::back_inserter(inputs_));
    std::ranges::copy_if(decoder.inputs(), std::back_inserter(noise_ports_),
                         [](const Port& port) { return port.name.starts_with(kNoiseInputPrefix); });
  }

  Frames step(const Tensor& noise) override {
    std::vector<Tensor> inputs = inputs_;
    for (int64_t i = 0; i < std::ssize(noise_ports_); ++i) {
      inputs.push_back(noise_ports_[i].sizes.size() == 3 ? noise : for_all_steps(noise.row(0).row(i)));
    }
    const std::vector<Tensor> outputs = stream_.run(std::move(inputs));
    inputs_[0] = outputs.at(0);
    return {outputs.at(1), outputs.at(2)};
  }

 private:
  // optimum-intel's pre-net samples noise for [steps, units] and uses the last row.
  Tensor for_all_steps(const Tensor& noise) const {
    Tensor all = Tensor::zeros(DType::f32, {inputs_[0].size(1), noise.count()});
    std::ranges::copy(noise.bytes(), all.row(all.size(0) - 1).data());
    return all;
  }

  Stream stream_;
  std::vector<Tensor> inputs_;  // All frames so far, the speaker, the encoded text and its mask.
  std::vector<Port> noise_ports_;
};

}  // namespace

bool Decoding::is_own(const Session& decoder) { return decoder.inputs().at(0).name == "frame"; }

std::unique_ptr<Decoding> Decoding::start(const Session& encoder, const Session& decoder,
                                          const std::vector<Tensor>& texts, const Tensor& speaker, const Settings& c) {
  if (is_own(decoder)) return std::make_unique<OwnDecoding>(encoder, decoder, texts, speaker, c);
  return std::make_unique<OptimumDecoding>(encoder, decoder, texts.at(0), speaker, c);
}

}  // namespace voxport::speecht5
