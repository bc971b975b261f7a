#include "models/conformer/settings.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "decode/transducer.h"
#include "models/common/config_bounds.h"

namespace voxport::conformer {

Vocabulary with_blank(std::vector<std::string> pieces) {
  pieces.emplace_back("<blk>");
  return Vocabulary(std::move(pieces));
}

void expect_keys(const Config& section, std::string_view known) {
  const std::vector<std::string_view> keys = split(known, ' ');
  for (const auto& [key, value] : section.entries()) {
    if (std::ranges::find(keys, key) == keys.end()) value.expect({});
  }
}

std::string class_name(const Config& section) {
  const std::string target = section["_target_"].is_text() ? section["_target_"].text() : "";
  return target.substr(target.rfind('.') + 1);
}

int64_t read_max_symbols(const Config& setting) {
  return integer_within(setting, 1, kMaxSymbolsLimit, TransducerRule().max_symbols);
}

std::vector<int64_t> checked_durations(const Config& list) {
  constexpr int64_t kMaxDuration = 1000;
  std::vector<int64_t> durations = list.integers();
  require(!durations.empty() && std::ranges::min(durations) >= 0 && std::ranges::max(durations) <= kMaxDuration,
          "{} is [{}]; expected frames from 0 to {}", list.where(), join(durations), kMaxDuration);
  return durations;
}

void check_heads(const ConformerConfig& c, const Config& width) {
  require(c.width % c.heads == 0 && c.width % 2 == 0, "{} is {}; expected an even number that {} heads divide",
          width.where(), c.width, c.heads);
}

ConformerConfig read_encoder_sizes(const Config& encoder, int64_t default_heads) {
  encoder["subsampling_factor"].expect({"2", "4", "8", "16"});
  encoder["conv_norm_type"].expect({"batch_norm", "layer_norm"});
  const auto factor = static_cast<uint64_t>(encoder["subsampling_factor"].size_or(4));
  const int64_t width = encoder["d_model"].size();
  const ConformerConfig c{.subsampling = {.stages = std::countr_zero(factor), .channels = width},
                          .layers = encoder["n_layers"].size(),
                          .width = width,
                          .heads = encoder["n_heads"].size_or(default_heads),
                          .hidden = width * encoder["ff_expansion_factor"].size_or(4),
                          .kernel = odd_size(encoder["conv_kernel_size"], 31),
                          .conv_layer_norm = encoder["conv_norm_type"].text_or("") == "layer_norm"};
  check_heads(c, encoder["d_model"]);
  return c;
}

Vocabulary labels_and_blank(const Config& labels) {
  std::vector<std::string> pieces;
  // YAML reads a bare digit as a number.
  for (const Config& label : labels.items())
    pieces.push_back(label.is_text() ? label.text() : fmt("{}", label.integer()));
  return with_blank(std::move(pieces));
}

Vocabulary pieces_and_blank(const Bytes& sentencepiece_model, std::string_view file_name) {
  return with_context(file_name,
                      [&] { return with_blank(Vocabulary::from_sentencepiece(sentencepiece_model).pieces()); });
}

}  // namespace voxport::conformer
