#include "api/c/options.h"

#include "api/c/arguments.h"
#include "api/c/call.h"
#include "engine/options.h"

namespace voxport::c {
namespace {

struct GivenField {
  GivenField(const char* option, const char* const* list) : name(option), values(list_of(list)) {}
  GivenField(const char* option, const char* text) : name(option) {
    if (text != nullptr && *text != '\0') values = {text};
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  GivenField(const char* option, Number number) : GivenField(option, number == 0 ? nullptr : &number) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  GivenField(const char* option, const Number* number) : name(option) {
    if (number != nullptr) values = {fmt("{}", *number)};
  }

  const char* name;
  OptionValues values;
};

const char* on_if(int64_t field) { return field != 0 ? "true" : ""; }
const char* off_if(int64_t field) { return field != 0 ? "false" : ""; }

NamedOptions named(std::initializer_list<GivenField> fields, const char* const* by_name) {
  NamedOptions options = parse_named_options(list_of(by_name));
  for (const GivenField& field : fields) {
    if (!field.values.empty()) options.try_emplace(field.name, field.values);
  }
  return options;
}

}  // namespace

ModelRequest model_request(const voxport_model* given, std::string_view default_name) {
  const voxport_model c = read_struct(default_name.empty() ? required(given, "model") : given, "voxport_model");
  return source_options().read(named({{"base", c.base},
                                      {"vocoder", c.vocoder},
                                      {"revision", c.revision},
                                      {"token", c.token},
                                      {"cache_dir", c.cache_dir},
                                      {"offline", on_if(c.offline)},
                                      {"force_download", on_if(c.force_download)}},
                                     c.by_name),
                               {.name = text_of(c.name).empty() ? std::string(default_name) : c.name});
}

RunOptions options_of(const voxport_run_options* given) {
  static_assert(static_cast<int>(Compilation::from_files) == VOXPORT_COMPILE_FROM_FILES &&
                static_cast<int>(Compilation::now) == VOXPORT_COMPILE_NOW &&
                static_cast<int>(Compilation::later) == VOXPORT_COMPILE_LATER);
  const voxport_run_options c = read_struct(given, "voxport_run_options");
  const int when = within(c.compilation, VOXPORT_COMPILE_FROM_FILES, VOXPORT_COMPILE_LATER, "compilation");
  return run_options().read(named({{"precision", c.precision},
                                   {"engine", c.engine},
                                   {"device", c.device},
                                   {"engine_options", c.engine_options},
                                   {"threads", c.threads},
                                   {"workers", c.workers},
                                   {"group_size", c.group_size}},
                                  c.by_name),
                            {.engine = {.compilation = static_cast<Compilation>(when)}});
}

ExportOptions options_of(const voxport_export_options* given) {
  const voxport_export_options c = read_struct(given, "voxport_export_options");
  return export_options().read(named({{"to", c.format},
                                      {"precision", c.precision},
                                      {"layout", c.layout},
                                      {"max_drift", c.max_drift},
                                      {"calibrate", c.calibration},
                                      {"plan", c.plan},
                                      {"window", c.window_seconds},
                                      {"opset", c.opset},
                                      {"group_size", c.group_size},
                                      {"threads", c.threads},
                                      {"verify", off_if(c.no_verify)},
                                      {"overwrite", on_if(c.overwrite)}},
                                     c.by_name));
}

VerifyRequest options_of(const voxport_verify_options* given) {
  const voxport_verify_options c = read_struct(given, "voxport_verify_options");
  return verify_request_options().read(named({{"against", c.against},
                                              {"audio", c.audio},
                                              {"texts", c.texts},
                                              {"expected", c.expected},
                                              {"max_drift", c.max_drift},
                                              {"report", c.report}},
                                             c.by_name));
}

SubtitleOptions options_of(const voxport_subtitle_options* given) {
  const voxport_subtitle_options c = read_struct(given, "voxport_subtitle_options");
  return subtitle_options().read(
      named({{"line_width", c.line_width}, {"cue_lines", c.cue_lines}, {"cue_seconds", c.cue_seconds}}, c.by_name));
}

NamedOptions named_options_of(const voxport_transcribe_options* given) {
  const voxport_transcribe_options c = read_struct(given, "voxport_transcribe_options");
  return named({{"language", c.language},
                {"prompt", c.prompt},
                {"hotwords", c.hotwords},
                {"temperature", c.temperature},
                {"max_seconds", c.max_seconds},
                {"beam_size", c.beam_size},
                {"word_times", on_if(c.word_times)},
                {"translate", on_if(c.translate)},
                {"itn", on_if(c.itn)},
                {"vad", off_if(c.no_vad)},
                {"stream_only", on_if(c.stream_only)},
                {"timestamps", off_if(c.no_timestamps)},
                {"diarize", on_if(c.diarize)},
                {"num_speakers", c.num_speakers},
                {"min_speakers", c.min_speakers},
                {"max_speakers", c.max_speakers},
                {"known_speaker", c.known_speakers},
                {"diarization_model", c.diarization_model}},
               c.by_name);
}

NamedOptions named_options_of(const voxport_speak_options* given) {
  const voxport_speak_options c = read_struct(given, "voxport_speak_options");
  return named({{"format", c.format},
                {"voice", c.voice},
                {"voice_file", c.voice_file},
                {"language", c.language},
                {"lexicon", c.lexicon},
                {"speed", c.speed},
                {"seed", c.seed},
                {"skip_if_done", on_if(c.skip_if_done)},
                {"streaming_text", on_if(c.streaming_text)},
                {"instruct", c.instruction},
                {"voice_text", c.voice_text},
                {"temperature", c.temperature},
                {"top_k", c.top_k},
                {"top_p", c.top_p},
                {"repetition_penalty", c.repetition_penalty},
                {"subtalker_temperature", c.subtalker_temperature},
                {"subtalker_top_k", c.subtalker_top_k},
                {"subtalker_top_p", c.subtalker_top_p},
                {"max_frames", c.max_frames},
                {"threshold", c.threshold},
                {"min_length_ratio", c.min_length_ratio},
                {"max_length_ratio", c.max_length_ratio}},
               c.by_name);
}

}  // namespace voxport::c

voxport_status voxport_describe_options(char** json) {
  return voxport::c::run_for_text(nullptr, json, [&](voxport::c::ApiCall&) {
    voxport::c::required(json, "json");
    return voxport::option_tables_json();
  });
}
