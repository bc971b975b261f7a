#include "models/qwen3/language_model.h"

#include "base/error.h"
#include "text/unicode/characters.h"

namespace voxport::qwen3 {
namespace {

Tensor embed(const Session& session, std::span<const int64_t> ids, Sizes sizes, int64_t count, int64_t width) {
  return session.run({Tensor::of<int64_t>(ids, std::move(sizes))}).at(0).reshaped({count, width});
}

// Its 150,000 tokens take about as long as the graphs do, so they are read meanwhile.
std::future<ByteBpe> read_tokenizer(const GraphSource& graphs) {
  return std::async(std::launch::async, [vocabulary = graphs.file("vocab.json"), merges = graphs.file("merges.txt")] {
    return ByteBpe::from_qwen2(vocabulary.view(), merges.view());
  });
}

}  // namespace

LanguageModel::LanguageModel(const GraphSource& graphs) : LanguageModel(graphs, read_tokenizer(graphs)) {}

LanguageModel::LanguageModel(const GraphSource& graphs, std::future<ByteBpe> tokenizer)
    : settings_(Config::parse_json(graphs.file("config.json").view(), "config.json")),
      text_embed_(graphs.load("text_embed")),
      codec_embed_(graphs.load("codec_embed")),
      residual_embed_(graphs.load("residual_embed")),
      talker_(TalkerRows::load(graphs)),
      predictor_(graphs.load("code_predictor_step")),
      tokenizer_(tokenizer.get()) {
  const auto width = [](const Session& session) { return session.outputs().at(0).sizes.at(2); };
  require(width(*talker_) == settings_.talker.vocabulary && width(*predictor_) == settings_.predictor.vocabulary &&
              width(*text_embed_) == settings_.talker.width && tokenizer_.size() <= settings_.text_vocabulary,
          "config.json and vocab.json do not belong to these graphs; export the model again");
}

std::vector<int64_t> LanguageModel::tokenize(std::string_view text) const { return tokenizer_.encode(composed(text)); }

Tensor LanguageModel::embed_text(std::span<const int64_t> ids) const {
  return embed(*text_embed_, ids, {1, std::ssize(ids)}, std::ssize(ids), settings_.talker.width);
}

Tensor LanguageModel::embed_codec_ids(std::span<const int64_t> ids) const {
  return embed(*codec_embed_, ids, {1, std::ssize(ids)}, std::ssize(ids), settings_.talker.width);
}

Tensor LanguageModel::embed_frames(std::span<const int64_t> codes) const {
  const int64_t frames = std::ssize(codes) / settings_.groups;
  return embed(*residual_embed_, codes, {frames, settings_.groups}, frames, settings_.talker.width);
}

void CodePredictor::complete(const Tensor& hidden, std::span<int64_t> frames, const Choose& choose) {
  const int64_t rows = hidden.size(0);
  if (stream_ && stream_->rows() == rows) {
    stream_->reset();
  } else {
    stream_ = std::make_unique<Stream>(model_.predictor(), Stream::declared_states(model_.predictor()), rows);
    codes_ = Tensor::uninitialized(DType::i64, {rows, 1});
    no_hidden_ = Tensor::zeros(DType::f32, {rows, 0, hidden.size(2)});
  }
  const int64_t groups = model_.settings().groups;
  const int64_t vocabulary = model_.settings().predictor.vocabulary;
  const std::span<int64_t> codes = codes_.values<int64_t>();
  for (int64_t row = 0; row < rows; ++row) codes[row] = frames[row * groups];
  for (int64_t group = 1; group < groups; ++group) {
    const Tensor logits = (group == 1 ? stream_->run({hidden, codes_}, 2) : stream_->run({no_hidden_, codes_})).at(0);
    for (int64_t row = 0; row < rows; ++row) {
      codes[row] = choose(row, logits.values<const float>().subspan(row * vocabulary, vocabulary));
      frames[(row * groups) + group] = codes[row];
    }
  }
}

}  // namespace voxport::qwen3
