#include "models/qwen3/talker.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/stream.h"

namespace voxport::qwen3 {
namespace {

// talker_step. A row's result does not depend on the others, to the last bit.
class InPlaceRows final : public TalkerRows {
 public:
  explicit InPlaceRows(const Session& session)
      : session_(session),
        states_(Stream::declared_states(session)),
        // An engine that keeps the caches itself keeps them equally long.
        most_rows_(session.variables(1) ? 1 : 8) {}

  int64_t most_rows() const override { return most_rows_; }

  TalkerOutput add(const Tensor& prompt) override {
    auto row = std::make_unique<Stream>(session_, states_, 1);
    const std::vector<Tensor> outputs = row->run({prompt}, prompt.size(1));
    if (stream_) {
      stream_->join(*row);
    } else {
      stream_ = std::move(row);
    }
    return {outputs.at(0), outputs.at(1)};
  }

  TalkerOutput next(const Tensor& inputs) override {
    const std::vector<Tensor> outputs = stream_->run({inputs});
    return {outputs.at(0), outputs.at(1)};
  }

  void keep(const std::vector<int64_t>& rows) override {
    if (rows.empty()) return stream_.reset();
    stream_->select_rows(rows);
  }

 private:
  const Session& session_;
  std::vector<State> states_;
  int64_t most_rows_;
  std::unique_ptr<Stream> stream_;
};

// Rows [heads, any length, size] as one tensor [rows, heads, length, size], cut or padded on the left.
Tensor right_aligned(const std::vector<Tensor>& rows, int64_t length) {
  const int64_t heads = rows.at(0).size(0);
  const Tensor all = Tensor::zeros(DType::f32, {std::ssize(rows), heads, length, rows[0].size(2)});
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    const int64_t count = std::min(length, rows[row].size(1));
    for (int64_t head = 0; head < heads; ++head) {
      std::ranges::copy(rows[row].row(head).rows(rows[row].size(1) - count, count).bytes(),
                        all.row(row).row(head).rows(length - count, count).data());
    }
  }
  return all;
}

// talker_cache, which takes rows that are padded on the left, and copies their caches in each run.
class PaddedRows final : public TalkerRows {
 public:
  explicit PaddedRows(const Session& session) : session_(session) {}

  int64_t most_rows() const override { return 4; }

  TalkerOutput add(const Tensor& prompt) override {
    PaddedRows alone(session_);
    alone.lengths_ = {0};
    for (const Port& port : std::span(session_.inputs()).subspan(kFirstCache))
      alone.caches_.push_back(Tensor::zeros(DType::f32, {1, port.sizes.at(1), 0, port.sizes.at(3)}));
    const TalkerOutput output = alone.next(prompt);

    caches_.resize(alone.caches_.size());
    for (size_t i = 0; i < caches_.size(); ++i) {
      std::vector<Tensor> rows(lengths_.size() + 1, alone.caches_[i].row(0));
      for (int64_t row = 0; row < std::ssize(lengths_); ++row) rows[row] = caches_[i].row(row);
      caches_[i] = right_aligned(rows, std::max(rows.front().size(1), rows.back().size(1)));
    }
    lengths_.push_back(prompt.size(1));
    const int64_t last = prompt.size(1) - 1;
    const auto last_of = [&](const Tensor& all) { return all.row(0).row(last).reshaped({1, 1, all.size(2)}); };
    return {last_of(output.logits), last_of(output.hidden)};
  }

  TalkerOutput next(const Tensor& inputs) override {
    const int64_t rows = std::ssize(lengths_);
    const int64_t count = inputs.size(1);
    const Tensor positions = Tensor::uninitialized(DType::i64, {3, rows, count});
    const Tensor mask = Tensor::zeros(DType::i64, {rows, caches_.at(0).size(2) + count});
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t axis = 0; axis < 3; ++axis) {
        const std::span<int64_t> places = positions.row(axis).row(row).values<int64_t>();
        std::iota(places.begin(), places.end(), lengths_[row]);
      }
      lengths_[row] += count;
      std::ranges::fill(mask.row(row).values<int64_t>().last(lengths_[row]), 1);
    }
    caches_.insert(caches_.begin(), {inputs, positions, mask});
    const std::vector<Tensor> outputs = session_.run(std::move(caches_));
    caches_.assign(outputs.begin() + 2, outputs.end());
    return {outputs[0], outputs[1]};
  }

  void keep(const std::vector<int64_t>& rows) override {
    std::vector<int64_t> lengths(rows.size());
    std::ranges::transform(rows, lengths.begin(), [&](int64_t row) { return lengths_.at(row); });
    lengths_ = std::move(lengths);
    if (rows.empty()) return caches_.clear();
    for (Tensor& cache : caches_) {
      std::vector<Tensor> kept(rows.size());
      std::ranges::transform(rows, kept.begin(), [&](int64_t row) { return cache.row(row); });
      cache = right_aligned(kept, std::ranges::max(lengths_));
    }
  }

 private:
  static constexpr size_t kFirstCache = 3;

  const Session& session_;
  std::vector<Tensor> caches_;
  std::vector<int64_t> lengths_;
};

}  // namespace

std::unique_ptr<Session> TalkerRows::load(const GraphSource& graphs) {
  std::unique_ptr<Session> session = graphs.load(graphs.has_graph("talker_step") ? "talker_step" : "talker_cache");
  require(session->inputs().size() >= 4 && session->outputs().size() >= 4, "the talker's graph has no cache");
  return session;
}

std::unique_ptr<TalkerRows> TalkerRows::open(const Session& session) {
  if (Stream::declared_states(session).empty()) return std::make_unique<PaddedRows>(session);
  return std::make_unique<InPlaceRows>(session);
}

}  // namespace voxport::qwen3
