#include "models/qwen3/layouts.h"

#include "formats/openvino/openvino.h"

namespace voxport::qwen3 {
namespace {

Dim batch() { return Dim::named("batch"); }

Value last_position(const Value& x) { return slice(x, 1, x.dim(1) - 1, 1); }

// Without a cache.
Attend causal(const Transformer& c, const Value& bias = {}) {
  return [=](const Value& query, const Value& key, const Value& value) {
    return attention(query, key, value, {.heads = c.heads, .kv_heads = c.kv_heads, .causal = true, .bias = bias});
  };
}

// The keys and values of every layer, as states of a graph that adds `count` positions to them in place.
class Caches {
 public:
  // `lengths` is the batch, or 1 if all rows are equally long.
  Caches(Graph& graph, const Dim& lengths, const Dim& count, DType dtype, const Transformer& c)
      : c_(c),
        offset_(graph.input("offset", DType::i64, {lengths})),
        positions_(unsqueeze(offset_, 1) + range(count)),
        ends_(offset_ + range(1, count)) {
    for (int64_t i = 0; i < 2 * c.layers; ++i) {
      const Shape shape = {batch(), Dim::named("capacity"), c.kv_heads * c.head_size};
      past_.push_back(graph.input(fmt("past.{}", part_name(i)), dtype, shape));
    }
  }

  const Value& positions() const { return positions_; }
  const Value& ends() const { return ends_; }

  Attend attend() {
    return [this](const Value& query, const Value& key, const Value& value) {
      const Value keys = append(key);
      return attention(query, keys, append(value),
                       {.heads = c_.heads, .kv_heads = c_.kv_heads, .key_lengths = ends_, .causal = true});
    };
  }

  // After the graph's own outputs.
  void declare(Graph& graph) const {
    graph.state(State::Kind::lengths, offset_);
    for (int64_t i = 0; i < std::ssize(past_); ++i)
      graph.state(State::Kind::appended, past_[i], {fmt("present.{}", part_name(i)), present_.at(i)});
  }

  // Layer by layer, the keys before the values.
  static std::string part_name(int64_t index) { return fmt("{}.{}", index / 2, index % 2 == 0 ? "key" : "value"); }

 private:
  Value append(const Value& rows) {
    const Value& cache = past_.at(present_.size());
    return present_.emplace_back(scatter(cache, positions_, cast(rows, cache.dtype())));
  }

  Transformer c_;
  Value offset_;
  Value positions_;
  Value ends_;
  std::vector<Value> past_;
  std::vector<Value> present_;
};

Graph table_graph(std::string name, std::string input, const Shape& shape, std::string output,
                  const std::function<Value(const Value&)>& embed) {
  Graph graph(std::move(name));
  graph.output(std::move(output), embed(graph.input(std::move(input), DType::i64, shape)));
  return graph;
}

// [batch, groups] to [batch, groups, width].
Value embed_frames(const Value& codes, const Weights& w, const Settings& c) {
  std::vector<int64_t> rows(c.groups);
  for (int64_t group = 0; group < c.groups; ++group) rows[group] = first_row(group, c);
  return embed_codes(codes + constant(Tensor::of(rows)), w, c);
}

// The predictor's products pass the largest fp16, so a device that prefers that type must not use it here.
void forbid_fp16_arithmetic(Graph& graph) { graph.metadata()[kFp32ArithmeticKey] = "1"; }

// A frame's first call takes the talker's state and code 0. Each later one takes no state, and the code before.
Graph predictor_step(const Weights& w, const Settings& c) {
  Graph graph("code_predictor_step");
  const Value state = graph.input("talker_hidden", DType::f32, {batch(), Dim::named("first"), c.talker.width});
  const Value code = graph.input("codec_ids", DType::i64, {batch(), 1});
  Caches caches(graph, 1, state.dim(1) + 1, DType::f32, c.predictor);
  const Value group = caches.ends() - 2;
  const Value row = group * c.predictor.vocabulary + minimum(group, 1) * (first_row(1, c) - c.predictor.vocabulary);
  const Value x = concat({state, embed_codes(code + row, w, c)}, 1);
  const Value hidden = last_position(predictor(x, caches.positions(), caches.attend(), w, c));
  graph.output("logits", predictor_logits(hidden, group, w, c));
  caches.declare(graph);
  forbid_fp16_arithmetic(graph);
  return graph;
}

// Its heads are linear layers, and those of the step are rows of one table, so a bundle stores them twice. Reading the
// table here would save that, but would turn their integer products into float ones.
Graph whole_predictor(const Weights& w, const Settings& c) {
  Graph graph("code_predictor");
  const Value state = graph.input("talker_hidden", DType::f32, {batch(), c.talker.width});
  const Value codes = embed_frames(graph.input("codec_ids", DType::i64, {batch(), c.groups}), w, c);
  const Value x = concat({unsqueeze(state, 1), slice(codes, 1, 0, c.groups - 1)}, 1);
  const Value hidden = predictor(x, unsqueeze(range(c.groups), 0), causal(c.predictor), w, c);
  std::vector<Value> logits;
  for (int64_t head = 0; head + 1 < c.groups; ++head)
    logits.push_back(predictor_logits(slice(hidden, 1, head + 1, 1), head, w, c));
  graph.output("group_logits", concat(logits, 1));
  forbid_fp16_arithmetic(graph);
  return graph;
}

Graph olive_talker(bool cached, const Weights& w, const Settings& c) {
  Graph graph(cached ? "talker_cache" : "talker");
  const Dim count = Dim::named(cached ? "cur" : "seq");
  const Dim before = cached ? Dim::named("past") : 0;
  const Value x = graph.input("inputs_embeds", DType::f32, {batch(), count, c.talker.width});
  const Value positions = select(graph.input("position_ids", DType::i64, {3, batch(), count}), 0, 0);
  const Value mask = cast(graph.input("attention_mask", DType::i64, {batch(), before + count}), DType::f32);
  const Value padding = reshape((1 - mask) * kMaskedScore, {batch(), 1, 1, before + count});
  const Attend attend = causal(c.talker, broadcast(padding, padding.shape_with(2, count)));

  std::vector<Value> present;
  const auto extended = [&](const Value& rows) {
    const Value past = graph.input(fmt("past_kv.{}", Caches::part_name(std::ssize(present))), DType::f32,
                                   {batch(), c.talker.kv_heads, before, c.talker.head_size});
    return merge_heads(present.emplace_back(concat({past, split_heads(rows, c.talker.kv_heads)}, 2)));
  };
  const Attend with_past = [&](const Value& query, const Value& key, const Value& value) {
    const Value keys = extended(key);
    return attend(query, keys, extended(value));
  };
  const Value hidden = talker(x, positions, cached ? with_past : attend, w, c);
  graph.output("logits", talker_logits(hidden, w, c));
  graph.output("hidden_states", hidden);
  for (int64_t i = 0; i < std::ssize(present); ++i) graph.output(fmt("present.{}", Caches::part_name(i)), present[i]);
  return graph;
}

}  // namespace

std::vector<Graph> common_graphs(const Weights& w, const Settings& c) {
  const Shape ids = {batch(), Dim::named("seq")};
  Graph text =
      table_graph("text_embed", "text_ids", ids, "text_embeds", [&](const Value& x) { return embed_text(x, w, c); });
  // Nearly all of it is the table, which is the same at every precision.
  text.keep_fp32();
  return {text,
          table_graph("codec_embed", "codec_ids", ids, "codec_embeds",
                      [&](const Value& x) { return embed_codes(x, w, c); }),
          table_graph("residual_embed", "codec_ids", {batch(), c.groups}, "step_embed",
                      [&](const Value& x) { return squeeze(sum(embed_frames(x, w, c), 1), 1); }),
          predictor_step(w, c)};
}

std::vector<Graph> olive_graphs(const Weights& w, const Settings& c) {
  return {olive_talker(/*cached=*/false, w, c), olive_talker(/*cached=*/true, w, c), whole_predictor(w, c)};
}

Graph tuned_talker(DType cache_type, const Weights& w, const Settings& c) {
  Graph graph("talker_step");
  const Value x = graph.input("inputs_embeds", DType::f32, {batch(), Dim::named("count"), c.talker.width});
  Caches caches(graph, batch(), x.dim(1), cache_type, c.talker);
  const Value hidden = last_position(talker(x, caches.positions(), caches.attend(), w, c));
  graph.output("logits", talker_logits(hidden, w, c));
  graph.output("hidden_states", hidden);
  caches.declare(graph);
  return graph;
}

}  // namespace voxport::qwen3
