#include "cli/recognition_flags.h"

#include "cli/file_plan.h"
#include "text/graphemes.h"

namespace voxport {
namespace {

// Also one that was mistyped, which must not be taken for a word.
bool names_a_file(const std::string& argument) {
  std::error_code unreadable;
  if (fs::exists(argument, unreadable)) return !fs::is_directory(argument, unreadable);
  const std::string extension = ascii_lower(fs::path(argument).extension().string());
  return argument.starts_with('/') || argument.starts_with("./") || argument.starts_with("../") ||
         extension == ".txt" || extension == ".lst" || extension == ".csv";
}

void add_hotwords(const std::string& argument, std::vector<std::string>& hotwords) {
  const bool file = names_a_file(argument);
  const std::string text = file ? with_context("--hotwords " + argument, [&] { return read_text_input(argument); })
                                : replace_all(replace_all(argument, "\uFF0C", ","), ",", "\n");
  for (const std::string_view line : split(text, '\n')) {
    if (!trim_spaces(line).empty()) hotwords.emplace_back(trim_spaces(line));
  }
}

}  // namespace

void RecognitionFlags::declare(Flags& flags) {
  flags.text("-l,--language", "LANG", language_, "A code or an English name [auto]");
  flags.toggle("--itn", itn_, "Write digits and punctuation (SenseVoice)");
  flags.toggle("--translate", translate_, "Translate into English (Whisper)");
  flags.text("--prompt", "TEXT", prompt_, "Text that sets the style and spelling (Whisper)");
  flags.integer("--beam-size", "N", beam_size_, "Readings to weigh at once; more are slower [1]").within(1, 1024);
  flags.list("--hotwords", "FILE|WORDS", hotwords_, "Names and terms to favour: one on each line, or with commas");
  flags.toggle("--no-vad", no_vad_, "Let silence reach the model too");
}

TranscribeOptions RecognitionFlags::options() const {
  std::vector<std::string> hotwords;
  for (const std::string& argument : hotwords_) add_hotwords(argument, hotwords);
  return {.recognition = {.language = parse_language(language_),
                          .translate = translate_,
                          .itn = itn_,
                          .prompt = prompt_,
                          .beam_size = static_cast<int>(beam_size_.value_or(1)),
                          .hotwords = std::move(hotwords)},
          .vad = !no_vad_};
}

}  // namespace voxport
