// Byte-level BPE as the IR that OpenVINO GenAI runs, through the openvino_tokenizers extension.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace voxport {

struct BpeVocabulary {
  // The bytes of each.
  std::span<const std::string> text_tokens;
  // The ids that merge, those first that merge first.
  std::span<const std::pair<int64_t, int64_t>> merges;
  // The names of the ids that follow. A text never becomes one, and they are decoded only on request.
  std::span<const std::string> special_tokens;
  // Matches the stretches of a text across which nothing merges.
  std::string_view word_pattern;
  int64_t end_token = 0;
};

// openvino_tokenizer.xml and .bin: texts to input_ids and attention_mask, padded on the right with the end token.
// openvino_detokenizer.xml and .bin: ids to texts.
std::map<std::string, std::string> bpe_ir_files(const BpeVocabulary& vocabulary);

}  // namespace voxport
