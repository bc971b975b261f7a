#include "models/whisper/vocabulary/released.h"

#include <set>

namespace voxport::whisper {
namespace {

const std::vector<std::string_view>& released_languages() {
  static const std::vector<std::string_view> codes = split(
      "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt la mi "
      "ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd "
      "gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su yue",
      ' ');
  return codes;
}

}  // namespace

std::optional<int64_t> released_text_tokens(int64_t count) {
  constexpr int64_t kEnglishTextTokens = 50256;
  if (count == kMultilingualCount - 1) return kEnglishTextTokens;
  // large-v3 added Cantonese.
  if (count == kMultilingualCount || count == kMultilingualCount + 1) return kEnglishTextTokens + 1;
  return std::nullopt;
}

SpecialTokens released_special_tokens(int64_t count, int64_t text_tokens) {
  SpecialTokens tokens{
      .count = count, .end = text_tokens, .start = text_tokens + 1, .no_timestamps = count - kTimestampCount - 1};
  const int64_t languages = tokens.translate() - tokens.start - 1;
  require(languages >= 0 && languages <= std::ssize(released_languages()),
          "{} text tokens do not fit a Whisper vocabulary of {}; use the checkpoint that it was made from", text_tokens,
          count);
  for (int64_t i = 0; i < languages && count >= kMultilingualCount; ++i)
    tokens.languages.emplace_back(released_languages()[i], tokens.start + 1 + i);
  return tokens;
}

std::vector<int64_t> non_speech_tokens(const ByteBpe& text) {
  constexpr std::string_view kSymbols =
      R"x(" # ( ) * + / : ; < = > @ [ \ ] ^ _ ` { | } ~ 「 」 『 』 << >> <<< >>> -- --- -( -[ (' (" (( )) ((( ))) [[ ]] )x"
      "{{ }} ♪♪ ♪♪♪";
  // Of these the first token is enough, even where they take several.
  constexpr std::string_view kMusic = "♩ ♪ ♫ ♬ ♭ ♮ ♯";
  // A hyphen or an apostrophe may stand inside a word.
  std::set<int64_t> tokens = {text.encode(" -").at(0), text.encode(" '").at(0)};
  for (const std::string_view list : {kSymbols, kMusic}) {
    for (const std::string_view symbol : split(list, ' ')) {
      for (const std::string& spelling : {std::string(symbol), fmt(" {}", symbol)}) {
        const std::vector<int64_t> ids = text.encode(spelling);
        if (ids.size() == 1 || list == kMusic) tokens.insert(ids.at(0));
      }
    }
  }
  return {tokens.begin(), tokens.end()};
}

std::vector<std::string> special_token_names(const SpecialTokens& tokens,
                                             const std::map<std::string, int64_t>& stated) {
  std::vector<std::string> names(tokens.count - tokens.end);
  const auto offer = [&](int64_t id, const std::string& name) {
    if (id >= tokens.end && id < tokens.count && names[id - tokens.end].empty()) names[id - tokens.end] = name;
  };
  const auto marked = [](std::string_view word) { return fmt("<|{}|>", word); };
  for (const auto& [name, id] : stated) offer(id, name);
  offer(tokens.end, marked("endoftext"));
  offer(tokens.start, marked("startoftranscript"));
  int64_t id = tokens.translate();
  for (const std::string_view word : split("translate transcribe startoflm startofprev nospeech notimestamps", ' '))
    offer(id++, marked(word));
  for (int64_t i = 0; i < kTimestampCount; ++i) offer(id++, marked(fmt("{}.{:02}", i / 50, i % 50 * 2)));
  for (const auto& [code, token] : tokens.languages) offer(token, marked(code));
  // An English-only vocabulary has the languages too, unused.
  for (size_t i = 0; i < released_languages().size() && !tokens.multilingual(); ++i)
    offer(tokens.start + 1 + static_cast<int64_t>(i), marked(released_languages()[i]));
  for (id = tokens.end; id < tokens.count; ++id) offer(id, marked(fmt("unused{}", id)));
  return names;
}

}  // namespace voxport::whisper
