#include "models/conformer/transducer_graphs.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "decode/scores.h"
#include "engine/stream.h"

namespace voxport::conformer {
namespace {

using Rows = std::vector<int64_t>;

constexpr std::string_view kFusedGraph = "decoder_joint-model";

void scatter_rows(const Tensor& all, const Rows& rows, int axis, const Tensor& some) {
  for (int64_t i = 0; i < std::ssize(rows); ++i) copy_row(some, i, all, rows[i], axis);
}

// Layouts differ in the axes of size 1 that follow [rows] or [rows, width].
Tensor matrix(const Tensor& tensor) { return tensor.reshaped({tensor.size(0), tensor.count() / tensor.size(0)}); }

std::vector<Tensor> run_padding_axes(const Session& session, std::vector<Tensor> inputs) {
  for (size_t i = 0; i < std::min(inputs.size(), session.inputs().size()); ++i) {
    Sizes sizes = inputs[i].sizes();
    sizes.resize(std::max(sizes.size(), session.inputs()[i].sizes.size()), 1);
    inputs[i] = inputs[i].reshaped(sizes);
  }
  return session.run(std::move(inputs));
}

// The two states [layers, rows, width] of a predictor, which are the last inputs and outputs of its graph.
class States {
 public:
  States(const Session& session, int64_t rows) {
    const std::vector<Port>& ports = session.inputs();
    require(ports.size() >= 3 && session.outputs().size() >= 3, "the decoder graph does not take and give two states");
    for (const Port& port : std::span(ports).last(2)) {
      require(port.sizes.size() == 3 && port.sizes[0] > 0 && port.sizes[2] > 0,
              "the decoder's state {} has the shape {}; expected [layers, batch, width]", port.name,
              to_string(port.sizes));
      values_.push_back(Tensor::zeros(DType::f32, {port.sizes[0], rows, port.sizes[2]}));
    }
  }

  // `inputs`, followed by the states of these rows.
  std::vector<Tensor> appended_to(std::vector<Tensor> inputs, const Rows& rows) const {
    for (const Tensor& value : values_) inputs.push_back(take_rows(value, 1, rows));
    return inputs;
  }
  void store(const Rows& rows, const std::vector<Tensor>& outputs) {
    for (const size_t i : {0, 1}) scatter_rows(values_[i], rows, 1, outputs[outputs.size() - 2 + i]);
  }
  void select(const Rows& rows) { values_ = appended_to({}, rows); }

 private:
  std::vector<Tensor> values_;
};

// The encoder's frames for the joint, and the split of its logits into tokens and durations.
struct JointSide {
  Tensor frames;  // [clips, frames, width]
  int64_t vocabulary_size;
  Rows clips;  // Of each row.

  void select(Rows rows) {
    for (int64_t& row : rows) row = clips.at(row);
    clips = std::move(rows);
  }

  Tensor frames_at(const Rows& rows, const Rows& times) const {
    Tensor taken = Tensor::uninitialized(DType::f32, {std::ssize(rows), frames.size(2)});
    for (int64_t i = 0; i < std::ssize(rows); ++i) copy_row(frames.row(clips[rows[i]]), times[i], taken, i, 0);
    return taken;
  }

  // From logits; or, for one row, from the ids of its best token and duration.
  std::vector<Transducer::Choice> choices(const std::vector<Tensor>& outputs) const {
    if (!is_float(outputs.at(0).dtype())) {
      const auto id = [&](size_t i) { return i < outputs.size() ? outputs[i].values<int32_t>()[0] : 0; };
      return {{id(0), id(1)}};
    }
    const Tensor rows = matrix(outputs[0]);
    require(rows.size(1) >= vocabulary_size, "the joint gave {} logits for {} tokens", rows.size(1), vocabulary_size);
    std::vector<Transducer::Choice> best;
    for (int64_t row = 0; row < rows.size(0); ++row) {
      Transducer::Choice& choice = best.emplace_back();
      choice.logits = rows.row(row).rows(0, vocabulary_size);
      choice.token = best_index(choice.logits.values<float>());
      if (rows.size(1) == vocabulary_size) continue;
      choice.duration_logits = rows.row(row).rows(vocabulary_size, rows.size(1) - vocabulary_size);
      choice.duration_index = best_index(choice.duration_logits.values<float>());
    }
    return best;
  }
};

Tensor ones(const Rows& rows) { return Tensor::of(Rows(rows.size(), 1)); }

// decoder: token, [length], states -> prediction, [length], states; joint: frame, prediction -> logits.
class SeparateGraphs : public Transducer {
 public:
  SeparateGraphs(const Session& decoder, const Session& joint, JointSide side)
      : decoder_(decoder), joint_(joint), side_(std::move(side)), states_(decoder, side_.frames.size(0)) {}

  void predict(const Rows& rows, const Rows& tokens) override {
    std::vector<Tensor> inputs = {Tensor::of(tokens)};
    if (decoder_.inputs().size() == 4) inputs.push_back(ones(rows));
    const std::vector<Tensor> outputs = run_padding_axes(decoder_, states_.appended_to(inputs, rows));
    states_.store(rows, outputs);
    const Tensor predicted = matrix(outputs[0]);
    if (!predictions_) predictions_ = Tensor::zeros(DType::f32, {side_.frames.size(0), predicted.size(1)});
    scatter_rows(predictions_, rows, 0, predicted);
  }

  std::vector<Choice> join(const Rows& rows, const Rows& frames) override {
    return side_.choices(run_padding_axes(joint_, {side_.frames_at(rows, frames), take_rows(predictions_, 0, rows)}));
  }

  void select_rows(const Rows& rows) override {
    side_.select(rows);
    states_.select(rows);
    predictions_ = take_rows(predictions_, 0, rows);
  }

 private:
  const Session& decoder_;
  const Session& joint_;
  JointSide side_;
  States states_;
  Tensor predictions_;
};

// frame, token, length, states -> logits, length, states. Every call repeats the step for the last token, so its states
// count only once another token follows.
class FusedGraph : public Transducer {
 public:
  FusedGraph(const Session& graph, JointSide side)
      : graph_(graph),
        side_(std::move(side)),
        before_(graph, side_.frames.size(0)),
        after_(graph, side_.frames.size(0)),
        tokens_(Tensor::zeros(DType::i64, {side_.frames.size(0)})) {}

  void predict(const Rows& rows, const Rows& tokens) override {
    before_.store(rows, after_.appended_to({}, rows));
    scatter_rows(tokens_, rows, 0, Tensor::of(tokens));
  }

  std::vector<Choice> join(const Rows& rows, const Rows& frames) override {
    const std::vector<Tensor> outputs = run_padding_axes(
        graph_, before_.appended_to({side_.frames_at(rows, frames), take_rows(tokens_, 0, rows), ones(rows)}, rows));
    after_.store(rows, outputs);
    return side_.choices(outputs);
  }

  void select_rows(const Rows& rows) override {
    side_.select(rows);
    before_.select(rows);
    after_.select(rows);
    tokens_ = take_rows(tokens_, 0, rows);
  }

 private:
  const Session& graph_;
  JointSide side_;
  States before_;
  States after_;
  Tensor tokens_;
};

}  // namespace

TransducerGraphs::TransducerGraphs(const GraphSource& graphs, int64_t vocabulary_size)
    : vocabulary_size_(vocabulary_size) {
  if (graphs.has_graph(kFusedGraph)) {
    joint_ = graphs.load(kFusedGraph);
    return;
  }
  if (graphs.has_graph("joint_enc")) joint_enc_ = graphs.load("joint_enc");
  decoder_ = graphs.load("decoder");
  joint_ = graphs.load(graphs.has_graph("joint") ? "joint" : "joiner");
}

int64_t TransducerGraphs::duration_count() const {
  if (!gives_logits()) return 0;
  const Sizes& logits = joint_->outputs()[0].sizes;
  require(!logits.empty() && logits.back() >= vocabulary_size_, "the joint gives logits {} for {} tokens",
          to_string(logits), vocabulary_size_);
  return logits.back() - vocabulary_size_;
}

std::unique_ptr<Transducer> TransducerGraphs::start(const Tensor& encoded) const {
  JointSide side{joint_enc_ ? joint_enc_->run({encoded}).at(0) : encoded.transposed(), vocabulary_size_,
                 Rows(encoded.size(0))};
  std::iota(side.clips.begin(), side.clips.end(), 0);
  if (decoder_) return std::make_unique<SeparateGraphs>(*decoder_, *joint_, std::move(side));
  return std::make_unique<FusedGraph>(*joint_, std::move(side));
}

}  // namespace voxport::conformer
