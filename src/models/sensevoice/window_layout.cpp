#include "models/sensevoice/window_layout.h"

#include "models/common/preprocessor.h"

namespace voxport::sensevoice {

std::vector<Graph> window_graphs(int64_t window, const Weights& w, const Settings& c) {
  const Graph first = window_preprocessor(
      window, [&](const Value& audio, const Value& length) { return features(audio, length, c.front_end); });
  Graph second("model");
  const Value x = second.input("features", DType::f32, first.outputs()[0].value.shape());
  const Value frames = second.input("feature_length", DType::i32, {1});
  const Value language = second.input("language", DType::i32, {1});
  const Value text_norm = second.input("text_norm", DType::i32, {1});
  second.output("logits", logits({x, frames}, language, text_norm, w, c));
  return {first, second};
}

}  // namespace voxport::sensevoice
