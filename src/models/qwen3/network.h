// Qwen3-TTS's two language models: the talker, which makes the first code of each frame, and the code predictor, which
// makes the others from the talker's state. `w` is the checkpoint's root.
#pragma once

#include "models/qwen3/config.h"
#include "nn/layers.h"

namespace voxport::qwen3 {

// Attention with whatever cache the layout has, called for one layer after another on [batch, count, heads * size].
using Attend = std::function<Value(const Value& query, const Value& key, const Value& value)>;

// These give [..., the talker's width].
Value embed_text(const Value& ids, const Weights& w, const Settings& c);
// An id is a code plus the `first_row` of its group, so the talker's own ids, which are group 0's, stay as they are.
Value embed_codes(const Value& ids, const Weights& w, const Settings& c);
int64_t first_row(int64_t group, const Settings& c);

// x [batch, count, the talker's width] at positions [batch or 1, count]. Both end with their final norm.
Value talker(const Value& x, const Value& positions, const Attend& attend, const Weights& w, const Settings& c);
Value predictor(const Value& x, const Value& positions, const Attend& attend, const Weights& w, const Settings& c);

Value talker_logits(const Value& hidden, const Weights& w, const Settings& c);
// Head k gives the code of group k + 1. It may be chosen as the graph runs, by an i64 [1].
Value predictor_logits(const Value& hidden, int64_t head, const Weights& w, const Settings& c);
Value predictor_logits(const Value& hidden, const Value& head, const Weights& w, const Settings& c);

}  // namespace voxport::qwen3
