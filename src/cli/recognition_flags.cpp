#include "cli/recognition_flags.h"

#include <algorithm>

#include "text/lists/hotword_list.h"

namespace voxport {

void RecognitionFlags::declare(Flags& flags) {
  flags.text("-l,--language", "LANG", language_,
             "A code or an English name; zh-Hans and zh-Hant set the script [auto]");
  flags.toggle("--itn", itn_, "Write digits and punctuation (SenseVoice)");
  flags.toggle("--translate", translate_, "Translate into English (multilingual Whisper, except turbo)");
  flags.text("--prompt", "TEXT", prompt_, "Text that sets the style and spelling (Whisper)");
  flags.integer("--beam-size", "N", beam_size_, "Readings to weigh at once; more are slower [1]").within(1, 1024);
  flags.list("--hotwords", "FILE|WORDS", hotwords_, "Names and terms to favour, on lines or between commas");
  flags.toggle("--no-timestamps", no_timestamps_, "For a Whisper that was fine-tuned without timestamp tokens");
  flags.toggle("--no-vad", no_vad_, "Let silence reach the model too");
}

TranscribeOptions RecognitionFlags::options() const {
  std::vector<std::string> hotwords;
  for (const std::string& argument : hotwords_)
    std::ranges::move(read_hotwords(argument), std::back_inserter(hotwords));
  return {.recognition = {.language = parse_language_tag(language_),
                          .translate = translate_,
                          .itn = itn_,
                          .prompt = prompt_,
                          .beam_size = static_cast<int>(beam_size_.value_or(1)),
                          .hotwords = std::move(hotwords),
                          .timestamps = !no_timestamps_},
          .vad = !no_vad_};
}

}  // namespace voxport
