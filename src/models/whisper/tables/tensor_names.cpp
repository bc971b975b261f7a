#include "models/whisper/tables/tensor_names.h"

#include "base/format.h"

namespace voxport::whisper {
namespace {

using Kind = TensorNames::Kind;

// One place in the network, in all three spellings.
class NameScope {
 public:
  NameScope(std::vector<TensorNames>& all, TensorNames place) : all_(all), place_(std::move(place)) {}

  NameScope in(std::string_view transformers, std::string_view openai, std::string_view ctranslate2) const {
    return {all_,
            {fmt("{}.{}", place_.transformers, transformers), fmt("{}.{}", place_.openai, openai),
             fmt("{}/{}", place_.ctranslate2, ctranslate2)}};
  }
  TensorNames& tensor(Kind kind = Kind::other) const {
    all_.push_back(place_);
    all_.back().kind = kind;
    return all_.back();
  }
  void norm() const {
    in("weight", "weight", "gamma").tensor();
    in("bias", "bias", "beta").tensor();
  }
  void layer(Kind kind = Kind::matrix, int64_t part = 0, int64_t parts = 1, bool has_bias = true) const {
    for (const std::string_view name : {"weight", "bias"}) {
      TensorNames& names = in(name, name, name).tensor(name == "bias" ? Kind::other : kind);
      names.part = part;
      names.parts = parts;
      if (name == "bias" && !has_bias) names.transformers = names.openai = "";
    }
  }

 private:
  std::vector<TensorNames>& all_;
  TensorNames place_;
};

void name_self_attention(const NameScope& block) {
  block.in("self_attn_layer_norm", "attn_ln", "self_attention/layer_norm").norm();
  const NameScope attention = block.in("self_attn", "attn", "self_attention");
  attention.in("q_proj", "query", "linear_0").layer(Kind::matrix, 0, 3);
  attention.in("k_proj", "key", "linear_0").layer(Kind::matrix, 1, 3, /*has_bias=*/false);
  attention.in("v_proj", "value", "linear_0").layer(Kind::matrix, 2, 3);
  attention.in("out_proj", "out", "linear_1").layer();
}

void name_cross_attention(const NameScope& block) {
  block.in("encoder_attn_layer_norm", "cross_attn_ln", "attention/layer_norm").norm();
  const NameScope attention = block.in("encoder_attn", "cross_attn", "attention");
  attention.in("q_proj", "query", "linear_0").layer();
  attention.in("k_proj", "key", "linear_1").layer(Kind::matrix, 0, 2, /*has_bias=*/false);
  attention.in("v_proj", "value", "linear_1").layer(Kind::matrix, 1, 2);
  attention.in("out_proj", "out", "linear_2").layer();
}

void name_stack(const NameScope& stack, int64_t layers, bool is_decoder) {
  stack.in("embed_positions.weight", "positional_embedding", "position_encodings/encodings").tensor();
  for (int64_t i = 0; i < layers; ++i) {
    const NameScope block = stack.in(fmt("layers.{}", i), fmt("blocks.{}", i), fmt("layer_{}", i));
    name_self_attention(block);
    if (is_decoder) name_cross_attention(block);
    block.in("final_layer_norm", "mlp_ln", "ffn/layer_norm").norm();
    block.in("fc1", "mlp.0", "ffn/linear_0").layer();
    block.in("fc2", "mlp.2", "ffn/linear_1").layer();
  }
  stack.in("layer_norm", is_decoder ? "ln" : "ln_post", "layer_norm").norm();
}

}  // namespace

std::vector<TensorNames> tensor_names(int64_t encoder_layers, int64_t decoder_layers) {
  std::vector<TensorNames> all;
  const NameScope encoder(all, {"model.encoder", "encoder", "encoder"});
  for (const std::string_view name : {"conv1", "conv2"}) encoder.in(name, name, name).layer(Kind::convolution);
  name_stack(encoder, encoder_layers, /*is_decoder=*/false);
  const NameScope decoder(all, {"model.decoder", "decoder", "decoder"});
  decoder.in("embed_tokens.weight", "token_embedding.weight", "embeddings/weight").tensor(Kind::matrix);
  name_stack(decoder, decoder_layers, /*is_decoder=*/true);
  return all;
}

}  // namespace voxport::whisper
