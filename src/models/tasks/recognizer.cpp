#include "models/tasks/recognizer.h"

#include "decode/beam.h"
#include "text/unicode/language.h"

namespace voxport {

OptionTable<RecognitionOptions> shared_recognition_options() {
  using Options = RecognitionOptions;
  return {
      option("language", &Options::language, "A code or an English name; zh-Hans and zh-Hant set the script",
             [](std::string& tag, std::string_view given) {
               // Some models have far more languages than have names here.
               const std::optional<std::string> code = language_code(given) ? std::nullopt : any_language_code(given);
               tag = code ? *code : parse_language_tag(given);
             })
          .letter('l')
          .placeholder("LANG")
          .by_default("auto"),
      option("translate", &Options::translate, "Translate into English").ability("a multilingual Whisper"),
      option("itn", &Options::itn, "Write digits and punctuation").ability("SenseVoice"),
      option("prompt", &Options::prompt, "Text that sets the style and spelling").ability("Whisper"),
      option("beam_size", &Options::beam_size, "Beam size; larger is slower").range(1, kMaxBeamSize).ability(),
      option("hotwords", &Options::hotwords, "Names and terms to favour").placeholder("FILE|WORDS").ability(),
      option("temperature", &Options::temperature, "Above 0, sample tokens from the first attempt on")
          .range(0, 2)
          .ability("Whisper"),
      option("timestamps", &Options::timestamps, "Decode with timestamp tokens, which some fine-tunes lack")
          .ability("Whisper"),
      option("word_times", &Options::word_times, "Time each word, which also times subtitles better"),
  };
}

}  // namespace voxport
