#include "models/whisper/tables/table_layouts.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "checkpoint/adapter.h"
#include "checkpoint/tensors/ggml_file.h"
#include "graph/ops.h"
#include "models/common/transformers_files.h"
#include "models/whisper/graphs/network.h"
#include "models/whisper/tables/tensor_names.h"
#include "models/whisper/tables/transformers_form.h"
#include "models/whisper/vocabulary/released.h"
#include "nn/weights.h"

namespace voxport::whisper {
namespace {

Value as_stored(const Weights& w, std::string_view name) { return w.unconverted(name, w.sizes(name)); }

Value stacked(std::vector<Value> parts) {
  if (!std::ranges::all_of(parts, [&](const Value& part) { return part.dtype() == parts[0].dtype(); })) {
    for (Value& part : parts) part = cast(part, DType::f32);
  }
  return concat(parts, 0);
}

// CTranslate2 keeps the settings of its network among the tensors.
std::vector<TableTensor> ctranslate2_settings(const Settings& c) {
  constexpr int64_t kGelu = 3;
  const auto setting = [](std::string name, int64_t value, DType dtype = DType::i8) {
    return TableTensor{std::move(name), scalar(static_cast<double>(value), dtype)};
  };
  return {setting("encoder/num_heads", c.encoder.heads, DType::i16),
          setting("decoder/num_heads", c.decoder.heads, DType::i16), setting("decoder/activation", kGelu),
          setting("decoder/pre_norm", 1), setting("decoder/scale_embeddings", 0),
          setting("decoder/start_from_zero_embedding", 0), setting("decoder/alibi", 0),
          setting("decoder/alibi_use_positive_positions", 0), setting("decoder/scale_alibi", 0),
          // These two are for translation models. Whisper's heads are in config.json.
          setting("decoder/alignment_layer", -1, DType::i16), setting("decoder/alignment_heads", 1, DType::i16)};
}

TensorTable ctranslate2_table(const Weights& w, const Settings& c) {
  TensorTable table{.format = kCTranslate2Format,
                    .name = "model",
                    .architecture = std::string(kCTranslate2Architecture),
                    .header = {kCTranslate2Revision},
                    .tensors = ctranslate2_settings(c)};
  std::map<std::string, std::vector<Value>> parts;
  for (const TensorNames& names : tensor_names(c.encoder.layers, c.decoder.layers)) {
    std::vector<Value>& stack = parts[names.ctranslate2];
    stack.push_back(names.transformers.empty() ? constant(Tensor::zeros(DType::f32, {c.width}))
                                               : as_stored(w, names.transformers));
    if (std::ssize(stack) < names.parts) continue;
    table.tensors.push_back({names.ctranslate2, stacked(stack),
                             names.kind == TensorNames::Kind::other ? Precision::fp16 : Precision::int8});
  }
  table.tensors.push_back({std::string(kCTranslate2OutputTable),
                           as_stored(w, c.tied_output ? kTiedTokenTable : kTiedOutputTable), Precision::int8});
  return table;
}

// These runtimes read no generation config.
std::vector<std::string> notes_on_task(std::string_view runtime, const SpecialTokens& tokens) {
  std::vector<std::string> notes;
  if (!tokens.default_language.empty()) {
    notes.push_back(fmt("The model was trained for the language '{}', which {} must be told when it transcribes.",
                        tokens.default_language, runtime));
  }
  if (tokens.translates) notes.push_back(fmt("The model was trained to translate, which {} must be told.", runtime));
  return notes;
}

}  // namespace

Layout faster_whisper_layout(const Checkpoint& checkpoint, const Settings& c, const ByteBpe& text,
                             const SpecialTokens& tokens) {
  const nlohmann::ordered_json generation = generation_config(tokens, c);
  std::vector<int64_t> languages(tokens.languages.size());
  std::ranges::copy(std::views::values(tokens.languages), languages.begin());
  const nlohmann::ordered_json config = {{"alignment_heads", generation["alignment_heads"]},
                                         {"lang_ids", languages},
                                         {"suppress_ids", generation["suppress_tokens"]},
                                         {"suppress_ids_begin", generation["begin_suppress_tokens"]}};
  std::vector<std::string> vocabulary = text.visible_spellings();
  std::ranges::move(special_token_names(tokens, added_tokens(checkpoint)), std::back_inserter(vocabulary));

  // Without a tokenizer faster-whisper fetches whisper-tiny's, and without a preprocessor it takes 80 mels.
  std::map<std::string, std::string> files = transformers_files(checkpoint, c, text, tokens);
  files.erase("tokenizer_config.json");
  files["config.json"] = config.dump() + '\n';
  files["generation_config.json"] = generation.dump(2) + '\n';
  files["vocabulary.json"] = nlohmann::json(vocabulary).dump(0) + '\n';
  return {.files = std::move(files),
          .table = ctranslate2_table(Weights(checkpoint), c),
          .notes = notes_on_task(kFasterWhisperLayout, tokens)};
}

std::string ggml_obstacle(const Settings& c, const SpecialTokens& tokens) {
  if (!c.tied_output) return "its output layer is not its table of tokens";
  if (c.encoder.hidden != 4 * c.width || c.decoder.hidden != 4 * c.width)
    return "its feed-forward layers are not four times its width";
  if (released_text_tokens(tokens.count) == tokens.end) {
    const SpecialTokens assumed = released_special_tokens(tokens.count, tokens.end);
    const auto places = [](const SpecialTokens& each) {
      return std::tie(each.start, each.no_timestamps, each.languages);
    };
    if (places(assumed) == places(tokens)) return {};
  }
  return "its special tokens are not where OpenAI's vocabularies have them";
}

Layout ggml_layout(const std::string& name, const Checkpoint& checkpoint, const Settings& c, const ByteBpe& text,
                   const SpecialTokens& tokens) {
  TensorTable table{.format = kGgmlFormat,
                    .name = "ggml-" + name,
                    .header = {c.vocabulary, c.encoder.positions, c.width, c.encoder.heads, c.encoder.layers,
                               c.decoder.positions, c.width, c.decoder.heads, c.decoder.layers, c.mels},
                    .tokens = text.tokens(),
                    .tensors = {{std::string(kGgmlFilters), whisper_mel_filters(c.mels)}},
                    .sidecars = {{std::string(kGgmlSidecar), generation_config(tokens, c).dump(2) + '\n'}}};
  const Weights w(checkpoint);
  for (const TensorNames& names : tensor_names(c.encoder.layers, c.decoder.layers)) {
    if (names.openai.empty()) continue;
    TableTensor& tensor = table.tensors.emplace_back(names.openai, as_stored(w, names.transformers));
    if (names.kind == TensorNames::Kind::matrix) tensor.lowest = Precision::int4;
    if (names.kind == TensorNames::Kind::convolution) tensor.lowest = Precision::fp16;
    if (names.openai.starts_with("encoder.conv") && names.openai.ends_with("bias"))
      tensor.values = reshape(tensor.values, {c.width, 1});
  }
  return {.table = std::move(table), .notes = notes_on_task("whisper.cpp", tokens)};
}

}  // namespace voxport::whisper
