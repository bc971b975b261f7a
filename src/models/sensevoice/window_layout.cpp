#include "models/sensevoice/window_layout.h"

#include "models/window.h"

namespace voxport::sensevoice {

std::vector<Graph> window_graphs(int64_t window, const Weights& w, const Settings& c) {
  Graph first("preprocessor");
  first.keep_fp32();
  const auto [audio, length] = window_inputs(first, window);
  const Features made = features(audio, length, c.front_end);
  first.output("features", made.values);
  first.output("feature_length", cast(made.lengths, DType::i32));

  Graph second("model");
  const Value x = second.input("features", DType::f32, made.values.shape());
  const Value frames = second.input("feature_length", DType::i32, {1});
  const Value language = second.input("language", DType::i32, {1});
  const Value text_norm = second.input("text_norm", DType::i32, {1});
  second.output("logits", logits({x, frames}, language, text_norm, w, c));
  return {first, second};
}

}  // namespace voxport::sensevoice
