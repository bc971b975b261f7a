#include "cli/recognition_flags.h"

namespace voxport {

void RecognitionFlags::declare(Flags& flags) {
  flags.text("-l,--language", "LANG", language_, "A code or an English name [auto]");
  flags.toggle("--itn", itn_, "Write digits and punctuation (SenseVoice)");
  flags.toggle("--translate", translate_, "Translate into English (Whisper)");
  flags.text("--prompt", "TEXT", prompt_, "Text that sets the style and spelling (Whisper)");
  flags.toggle("--no-vad", no_vad_, "Let silence reach the model too");
}

TranscribeOptions RecognitionFlags::options() const {
  return {
      .recognition = {.language = parse_language(language_), .translate = translate_, .itn = itn_, .prompt = prompt_},
      .vad = !no_vad_};
}

}  // namespace voxport
