// A tokenizer as the IR that OpenVINO GenAI runs, through the openvino_tokenizers extension.
#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

namespace voxport {

// openvino_tokenizer.xml and .bin: texts to input_ids and attention_mask, with the end token, padded on the right.
std::map<std::string, std::string> sentencepiece_ir_files(const Bytes& model, int64_t pad_token, int64_t end_token);

}  // namespace voxport
