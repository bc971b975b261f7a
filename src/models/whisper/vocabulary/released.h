// What follows from OpenAI's vocabularies, for the files and the runtimes that take those for granted.
#pragma once

#include "models/whisper/vocabulary/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport::whisper {

// How many text tokens a released vocabulary of `count` tokens in all has; none if no vocabulary is that large.
std::optional<int64_t> released_text_tokens(int64_t count);

// For a vocabulary of `count` that has `text_tokens` first and the timestamps last, and between them the languages in
// OpenAI's order. It suppresses none.
SpecialTokens released_special_tokens(int64_t count, int64_t text_tokens);

// The tokens of brackets, musical notes and the like, which OpenAI's decoder never writes.
std::vector<int64_t> non_speech_tokens(const ByteBpe& text);

// The name of each token from `tokens.end` on, such as "<|en|>". Those that a tokenizer states come first.
std::vector<std::string> special_token_names(const SpecialTokens& tokens, const std::map<std::string, int64_t>& stated);

}  // namespace voxport::whisper
