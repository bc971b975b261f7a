#include "api/options.h"

#include <cmath>

#include "api/conversion.h"
#include "base/files/json_string.h"

namespace voxport {
namespace {

std::string option_json(const Option& option) {
  constexpr std::array kTypes = {"flag", "integer", "number", "text"};
  const auto bound = [](double value) { return std::isinf(value) ? "null" : fmt("{}", value); };
  return fmt(R"({{"name": "{}", "type": "{}", "list": {}, "default": {}, "least": {}, "most": {}, "choices": {}, )"
             R"("help": {}, "placeholder": {}, "letter": {}, "flag_name": {}, "changes_result": {}, "names_file": {}, )"
             R"("restricted": {}}})",
             option.name, kTypes.at(static_cast<size_t>(option.type)), option.is_list, json_strings(option.defaults),
             bound(option.least), bound(option.most), json_strings(option.choices), json_string(option.description()),
             json_string(option.placeholder), json_string(std::string(option.letter != 0 ? 1 : 0, option.letter)),
             json_string(option.flag_name), option.changes_result, option.names_file, option.is_restricted);
}

}  // namespace

const OptionTable<TranscribeCallOptions>& transcribe_call_options() {
  using Options = TranscribeCallOptions;
  static const auto table = OptionTable<Options>()
                                .include(&Options::transcribe, transcribe_options())
                                .add({option("stream_only", &Options::stream_only,
                                             "Keep no text and no segments in the result, for a stream without end")
                                          .same_result()});
  return table;
}

const OptionTable<SpeakCallOptions>& speak_call_options() {
  using Options = SpeakCallOptions;
  static const auto table = OptionTable<Options>()
                                .include(&Options::speak, speak_options())
                                .add({option("skip_if_done", &Options::skip_if_done,
                                             "Leave a file alone that this option made from the same text and options")
                                          .same_result()});
  return table;
}

std::span<const NamedTable> option_tables() {
  static const std::vector<NamedTable> all = {
      {"source", &source_options()},      {"run", &run_options()},
      {"audio", &audio_options()},        {"transcribe", &transcribe_call_options()},
      {"subtitles", &subtitle_options()}, {"transcribe_folder", &transcribe_job_options()},
      {"speak", &speak_call_options()},   {"speak_folder", &speak_job_options()},
      {"export", &export_options()},      {"verify", &verify_request_options()},
  };
  return all;
}

std::string option_tables_json() {
  std::vector<std::string> tables;
  for (const auto& [name, table] : option_tables()) {
    std::vector<std::string> rows;
    for (const Option& option : table->rows()) rows.push_back(option_json(option));
    tables.push_back(fmt("  \"{}\": [\n    {}\n  ]", name, join(rows, ",\n    ")));
  }
  return fmt("{{\n{}\n}}\n", join(tables, ",\n"));
}

}  // namespace voxport
