#include "models/wav2vec2/optimum_layout.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "models/common/optimum.h"
#include "models/common/transformers_files.h"
#include "models/wav2vec2/network.h"

namespace voxport::wav2vec2 {
namespace {

constexpr const char* kNormalizeKey = "normalize_samples";
constexpr const char* kPadToken = "<pad>";
constexpr const char* kUnknownToken = "<unk>";

std::string json_text(const nlohmann::json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace) + "\n";
}

// A model with an adapter for each language has the head of only one in its config.
std::string model_config_file(const Checkpoint& checkpoint, const Settings& c) {
  std::string text = checkpoint.text("config.json");
  if (c.language.empty()) return text;
  nlohmann::json config = with_context("config.json", [&] { return nlohmann::json::parse(text); });
  config.update({{"vocab_size", c.vocabulary.size()}, {"pad_token_id", c.blank}});
  return json_text(config);
}

// Not the checkpoint's own, which may name a language model that is not exported.
std::string feature_extractor_file(const Checkpoint& checkpoint, const Settings& c) {
  return json_text(
      {{"feature_extractor_type", "Wav2Vec2FeatureExtractor"},
       {"processor_class", "Wav2Vec2Processor"},
       {"feature_size", 1},
       {"sampling_rate", 16000},
       {"padding_value", 0.0},
       {"do_normalize", c.normalize_audio},
       {"return_attention_mask", feature_extractor_config(checkpoint)["return_attention_mask"].boolean_or(false)}});
}

// transformers reads vocab.json, and transformers.js only tokenizer.json, which no such checkpoint has.
std::map<std::string, std::string> tokenizer_files(const Vocabulary& vocabulary) {
  using Json = nlohmann::json;
  const std::string delimiter = vocabulary.find("|") ? "\u2581" : "|";
  // In a model from fairseq, the blank is not the token named as padding.
  const std::map<std::string, std::string> spellings = {
      {"<blk>", kPadToken}, {kPadToken, "<|unused_pad|>"}, {"\u2581", delimiter}};
  Json ids = Json::object();
  for (int64_t id = 0; id < vocabulary.size(); ++id) {
    const std::string& piece = vocabulary.piece(id);
    ids[spellings.contains(piece) ? spellings.at(piece) : piece] = id;
  }
  const Json tokenizer = {
      {"version", "1.0"},
      {"added_tokens", Json::array()},
      {"normalizer", {{"type", "Replace"}, {"pattern", {{"String", " "}}}, {"content", delimiter}}},
      {"pre_tokenizer", nullptr},
      {"post_processor", nullptr},
      {"decoder", {{"type", "CTC"}, {"pad_token", kPadToken}, {"word_delimiter_token", delimiter}, {"cleanup", true}}},
      {"model", {{"type", "BPE"}, {"unk_token", kUnknownToken}, {"vocab", ids}, {"merges", Json::array()}}}};
  const Json config = {{"tokenizer_class", "Wav2Vec2CTCTokenizer"},
                       {"processor_class", "Wav2Vec2Processor"},
                       {"pad_token", kPadToken},
                       {"unk_token", kUnknownToken},
                       {"word_delimiter_token", delimiter},
                       {"clean_up_tokenization_spaces", false}};
  return {{"vocab.json", json_text(ids)},
          {"tokenizer.json", json_text(tokenizer)},
          {"tokenizer_config.json", json_text(config)}};
}

void normalize_samples(std::span<float> samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const float sample : samples) squares += (sample - mean) * (sample - mean);
  const double deviation = std::sqrt((squares / count) + 1e-7);
  for (float& sample : samples) sample = static_cast<float>((sample - mean) / deviation);
}

}  // namespace

Layout optimum_layout(const LayoutRequest& request, const Checkpoint& checkpoint, const Weights& w, Settings c) {
  Layout layout{.files = tokenizer_files(c.vocabulary), .naming = optimum_file_naming(request)};
  layout.files["config.json"] = model_config_file(checkpoint, c);
  layout.files["preprocessor_config.json"] = feature_extractor_file(checkpoint, c);

  Graph& graph = layout.graphs.emplace_back(optimum_graph_name(request, "model"));
  graph.metadata()[kNormalizeKey] = std::exchange(c.normalize_audio, false) ? "1" : "0";
  const Value audio = graph.input("input_values", DType::f32, {Dim::named("batch_size"), Dim::named("samples")});
  graph.output("logits", logits(audio, broadcast(range(1, audio.dim(1)), {audio.dim(0)}), w, c).values);
  return layout;
}

bool is_optimum_graph(const Session& network) { return network.metadata().contains(kNormalizeKey); }

std::vector<Tensor> run_optimum_graph(const Session& network, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> rows;
  Sizes lengths;
  for (const int64_t samples : inputs.at(1).values<int64_t>()) {
    const Tensor audio = inputs[0].row(std::ssize(rows)).rows(0, samples);
    if (network.metadata().at(kNormalizeKey) == "1") normalize_samples(audio.values<float>());
    rows.push_back(network.run({audio.reshaped({1, samples})}).at(0).row(0));
    lengths.push_back(rows.back().size(0));
  }
  const Tensor scores = Tensor::zeros(DType::f32, {std::ssize(rows), std::ranges::max(lengths), rows[0].size(1)});
  for (int64_t row = 0; row < std::ssize(rows); ++row) std::ranges::copy(rows[row].bytes(), scores.row(row).data());
  return {scores, Tensor::of(lengths)};
}

}  // namespace voxport::wav2vec2
