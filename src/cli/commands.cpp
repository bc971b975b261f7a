#include "cli/commands.h"

#include <algorithm>

#include "api/voxport.h"
#include "base/output.h"
#include "base/text_file.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/file_plan.h"
#include "cli/reports.h"
#include "cli/speak_command.h"

namespace voxport {
namespace {

// The last two are what a shell reports for a program ended by SIGINT and by SIGPIPE.
enum class Status : uint8_t { done = 0, failed = 1, usage = 2, mismatch = 3, interrupted = 130, reader_gone = 141 };

ModelRequest model_request(const Arguments& arguments, const std::string& name) {
  return {.name = name,
          .base = arguments.base,
          .revision = arguments.revision,
          .hub = {.token = arguments.token,
                  .cache_dir = arguments.cache_dir,
                  .offline = arguments.offline,
                  .force_download = arguments.force_download},
          .vocoder = arguments.vocoder};
}

RunOptions run_options(const Arguments& arguments) {
  RunOptions options{.engine = {.threads = arguments.threads, .group_size = arguments.group_size}};
  if (!arguments.precision.empty()) options.precision = parse_precision(arguments.precision);
  if (!arguments.engine.empty()) options.engine.name = arguments.engine;
  if (!arguments.device.empty()) options.engine.device = arguments.device;
  for (const std::string& option : arguments.engine_options) {
    const size_t sign = option.find('=');
    if (sign == 0 || sign == std::string::npos) fail_usage("an engine option is KEY=VALUE, not '{}'", option);
    options.engine.properties[option.substr(0, sign)] = option.substr(sign + 1);
  }
  return options;
}

TranscribeOptions transcribe_options(const Arguments& arguments) {
  return {.recognition = {.language = parse_language(arguments.language),
                          .translate = arguments.translate,
                          .itn = arguments.itn,
                          .prompt = arguments.prompt},
          .vad = !arguments.no_vad};
}

TranscriptFormat output_format(const Arguments& arguments) {
  if (arguments.format.empty()) {
    const std::string extension = fs::path(arguments.output).extension().string();
    if (extension.empty() || writes_to_folder(arguments.inputs, arguments.output)) return TranscriptFormat::txt;
    return transcript_format(extension.substr(1)).value_or(TranscriptFormat::txt);
  }
  const std::optional<TranscriptFormat> format = transcript_format(arguments.format);
  if (!format) fail_usage("unknown format \"{}\"; choose from: {}", arguments.format, join(transcript_format_names()));
  return *format;
}

Recording recording_of(const PlannedFile& file) {
  if (file.input != kStandardStream) return Recording::from_file(file.input);
  const auto open = [](Monitor& monitor) {
    return with_context("standard input", [&] { return Recording::from_file("/dev/stdin").open(monitor); });
  };
  return {.name = std::string(kStandardStream), .open = open};
}

void transcribe(const Arguments& arguments, Console& console) {
  const RunOptions run = run_options(arguments);
  const TranscribeOptions options = transcribe_options(arguments);
  const TranscriptFormat format = output_format(arguments);
  const std::string& extension = transcript_format_names()[static_cast<size_t>(format)];
  const FilePlan plan = plan_files(arguments.inputs, arguments.output, extension, kRecordings);
  const bool stands_alone =
      format == TranscriptFormat::srt || format == TranscriptFormat::vtt || format == TranscriptFormat::tsv;
  if (stands_alone && plan.files.size() > 1 && plan.files[0].output.empty()) {
    fail_usage("several recordings cannot share one {} file; give a folder with -o", extension);
  }
  for (const std::string& error : plan.errors) console.error(error);
  if (plan.files.empty()) return;

  std::vector<Recording> recordings(plan.files.size());
  std::ranges::transform(plan.files, recordings.begin(), recording_of);
  const SpeechToText model(model_request(arguments, arguments.model), run, console);
  model.transcribe(recordings, options, console, [&](const TranscribeResult& result) {
    if (!result.error.empty()) return console.error(result.error);
    const fs::path& output = plan.files[result.index].output;
    const std::string text = render(result.transcript, format);
    if (output.empty()) return console.print(text);
    attempt(console, [&] { write_file(output, text); });
  });
}

void eval(const Arguments& arguments, Console& console) {
  const RunOptions run = run_options(arguments);
  const TranscribeOptions options = transcribe_options(arguments);
  const std::vector<ManifestItem> items = read_manifest(arguments.inputs[0], console);
  std::error_code unreadable;
  require(std::ranges::any_of(items, [&](const ManifestItem& item) { return fs::exists(item.file, unreadable); }),
          "none of the recordings in {} exists; the first would be {}", arguments.inputs[0], items[0].file);

  const SpeechToText model(model_request(arguments, arguments.model), run, console);
  const Evaluation evaluation = model.evaluate(items, options, console);
  for (const EvaluatedItem& item : evaluation.items) {
    if (!item.error.empty()) console.error(item.error);
  }
  console.print(arguments.json ? to_json(evaluation) : evaluation_report(evaluation));
}

void export_bundle(const Arguments& arguments, Console& console) {
  ExportOptions options{.format = ascii_lower(arguments.format),
                        .layout = arguments.layout,
                        .opset = arguments.opset,
                        .window_seconds = arguments.window,
                        .verify = !arguments.no_verify,
                        .threads = arguments.threads,
                        .group_size = arguments.group_size};
  for (const std::string& name : arguments.precisions) {
    const Precision precision = parse_precision(trim(name));
    if (std::ranges::count(options.precisions, precision) == 0) options.precisions.push_back(precision);
  }
  const fs::path folder = arguments.output;
  const Manifest manifest = export_model(model_request(arguments, arguments.model), folder, options, console);
  console.print(arguments.json ? read_text(folder / kManifestName) : export_report(manifest, folder));
}

void inspect(const Arguments& arguments, Console& console) {
  const Inspection inspection = inspect_model(model_request(arguments, arguments.model), console);
  console.print(arguments.json ? inspection_json(inspection) : inspection_report(inspection, arguments.tensors));
  for (const std::string& warning : inspection.facts.warnings) {
    inspection.family.empty() ? console.error(warning) : console.note(warning);
  }
}

void list(const Arguments& arguments, Console& console) {
  const std::vector<CachedModel> models = cached_models({.cache_dir = arguments.cache_dir});
  console.print(arguments.json ? cache_json(models) : cache_report(models));
}

void pull(const Arguments& arguments, Console& console) {
  for (const std::string& name : arguments.inputs) {
    attempt(console, [&] { console.print(fmt("{}\n", pull_model(model_request(arguments, name), console))); });
  }
}

void remove(const Arguments& arguments, Console& console) {
  for (const std::string& name : arguments.inputs) {
    console.throw_if_cancelled();
    attempt(console, [&] {
      console.note(fmt("Removed {}, freeing {}.", name, format_bytes(remove_model(model_request(arguments, name)))));
    });
  }
}

void run_command(const Arguments& arguments, Console& console) {
  switch (arguments.command) {
    case Command::print:
      return console.print(arguments.text);
    case Command::transcribe:
      return transcribe(arguments, console);
    case Command::speak:
      return speak(arguments, model_request(arguments, arguments.model), run_options(arguments), console);
    case Command::eval:
      return eval(arguments, console);
    case Command::export_model:
      return export_bundle(arguments, console);
    case Command::inspect:
      return inspect(arguments, console);
    case Command::list:
      return list(arguments, console);
    case Command::pull:
      return pull(arguments, console);
    case Command::remove:
      return remove(arguments, console);
  }
}

Status report(const std::exception& failure, Console& console) {
  // A signal also breaks reads and ends child processes, whose errors would only mislead.
  if (console.cancelled()) {
    console.error("interrupted");
    return Status::interrupted;
  }
  console.error(dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory" : failure.what());
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error != nullptr && error->kind() == ErrorKind::usage) return Status::usage;
  return error != nullptr && error->kind() == ErrorKind::mismatch ? Status::mismatch : Status::failed;
}

}  // namespace

int run_program(std::span<const char* const> words) {
  Console console;
  try {
    run_command(parse_arguments(words, {kDefaultRecognitionModel, kDefaultSynthesisModel}), console);
    return static_cast<int>(console.had_errors() ? Status::failed : Status::done);
  } catch (const ReaderGone&) {
    return static_cast<int>(Status::reader_gone);
  } catch (const std::exception& failure) {
    return static_cast<int>(report(failure, console));
  }
}

}  // namespace voxport
