// `voxport voices`.
#include "api/text_to_speech.h"
#include "api/voices.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"
#include "pipeline/transcribe/transcript.h"

namespace voxport {
namespace {

class ListVoices final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("-l,--language", "LANG", language_, "Only those that speak it: a code, a tag such as en-GB, or a name");
    flags.text("-m,--model", "MODEL", model_.name, "Only those of this model, which is loaded");
    flags.toggle("--json", json_, "Print JSON");
    model_.declare_source(flags, {"language"});
  }

  void run(Console& console) override {
    const ModelRequest request = model_.request();
    const std::vector<ListedVoice> voices =
        request.name.empty() ? published_voices(language_, request.hub, console)
                             : voices_of(request.name, TextToSpeech(request, {}, console).capabilities(), language_);
    if (json_) return console.print(to_json(voices));
    if (voices.empty()) return console.note("No voice speaks that language.");
    Table rows = {{"Model", "Voice", "Language", "Licence"}};
    for (const ListedVoice& each : voices) {
      const std::string numbered = each.speakers > 1 ? fmt("0 to {}", each.speakers - 1) : "-";
      rows.push_back({one_line(each.model), each.voice.empty() ? numbered : one_line(each.voice),
                      one_line(each.language), one_line(each.license)});
    }
    console.print(text_table(rows));
  }

 private:
  std::string language_;
  ModelFlags model_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> voices_command() { return std::make_unique<ListVoices>(); }

}  // namespace voxport
