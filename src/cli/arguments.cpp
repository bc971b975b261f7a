// The only file that includes CLI11, and it includes little else: it is slow to compile, and so is seldom compiled.
#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/version.h"

namespace voxport {
namespace {

constexpr const char* kModelHelp = "A short name, a hub id, a checkpoint (folder or file) or a bundle";

// Last word first, without the program's name. CLI11 would take a folder called "[2024]" for a list.
std::vector<std::string> for_cli11(std::span<const char* const> words) {
  std::vector<std::string> reversed(words.rbegin(), words.rend());
  if (!reversed.empty()) reversed.pop_back();
  std::error_code unreadable;
  for (std::string& word : reversed) {
    if (word.starts_with('[') && word.ends_with(']') && fs::exists(word, unreadable)) word.insert(0, "./");
  }
  return reversed;
}

class Parser {
 public:
  explicit Parser(const DefaultModels& defaults) {
    arguments_.model = defaults.recognition;
    app_.set_version_flag("--version", fmt("voxport {}", version()), "Print the version");
    app_.set_help_flag("-h,--help", "Print this help");
    app_.footer("Exit status: 0 done, 1 an input or model failed, 2 usage, 3 verification failed, 130 interrupted.");
    app_.require_subcommand(0, 1);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    add_transcribe();
    add_speak(defaults.synthesis);
    add_export();
    add_eval();
    add_inspect();
    add_models();
  }

  Arguments parse(std::span<const char* const> words) {
    try {
      app_.parse(for_cli11(words));
    } catch (const CLI::CallForHelp&) {
      return {.text = app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return {.text = fmt("{}\n", version.what())};
    } catch (const CLI::ExtrasError&) {
      fail_usage("did not expect {}; see {} --help", join(app_.remaining(/*recurse=*/true), " "), typed_command());
    } catch (const CLI::ParseError& error) {
      fail_usage("{}; see {} --help", error.what(), typed_command());
    }
    if (arguments_.command == Command::print) fail_usage("name a command\n{}", trim(app_.help()));
    return arguments_;
  }

 private:
  std::string typed_command() const {
    std::string words = "voxport";
    for (auto next = app_.get_subcommands(); !next.empty(); next = next[0]->get_subcommands()) {
      words += " " + next[0]->get_name();
    }
    return words;
  }

  CLI::App& add_command(CLI::App& parent, Command command, const char* name, const char* help) {
    return *parent.add_subcommand(name, help)->callback([this, command] { arguments_.command = command; });
  }

  static CLI::Option* add_text(CLI::App& command, const char* names, const char* kind, std::string& text,
                               const char* help) {
    return command.add_option(names, text, help)->type_name(kind);
  }

  static CLI::Option* add_list(CLI::App& command, const char* names, std::vector<std::string>& list, const char* help) {
    return command.add_option(names, CLI::callback_t(), help)
        ->each([&list](const std::string& word) { list.push_back(word); })
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void add_inputs(CLI::App& command, const char* name, const char* help) {
    add_list(command, name, arguments_.inputs, help)->expected(1, -1)->required();
  }

  void add_cache_option(CLI::App& command) {
    add_text(command, "--cache-dir", "DIR", arguments_.cache_dir, "The hub's cache [HF_HUB_CACHE]")->group("HUB");
  }

  void add_hub_options(CLI::App& command) {
    add_text(command, "--revision", "NAME", arguments_.revision, "A branch, tag or commit [main]")->group("HUB");
    add_text(command, "--token", "TOKEN", arguments_.token, "For private and gated models [HF_TOKEN]")->group("HUB");
    add_cache_option(command);
    command.add_flag("--offline", arguments_.offline, "Use only the cache [HF_HUB_OFFLINE]")->group("HUB");
    command.add_flag("--force-download", arguments_.force_download, "Fetch every file again")->group("HUB");
  }

  void add_model_options(CLI::App& command) {
    add_text(command, "--base", "MODEL", arguments_.base, "The model that has the files that a fine-tune lacks");
    add_hub_options(command);
  }

  void add_group_size(CLI::App& command) {
    command
        .add_option_function<int64_t>(
            "--group-size", [this](int64_t size) { arguments_.group_size = size; },
            "For int4: the weights that share a scale [128]")
        ->type_name("N");
  }

  void add_vocoder(CLI::App& command) {
    add_text(command, "--vocoder", "MODEL", arguments_.vocoder,
             "For SpeechT5: a HiFi-GAN [microsoft/speecht5_hifigan]");
  }

  void add_threads(CLI::App& command) {
    command.add_option("--threads", arguments_.threads, "Threads to compute with [one for each core]")
        ->check(CLI::Range(0, 1024).description(""))
        ->type_name("N");
  }

  void add_recognition_options(CLI::App& command) {
    add_text(command, "-m,--model", "MODEL", arguments_.model, kModelHelp)->capture_default_str();
    add_text(command, "-l,--language", "LANG", arguments_.language, "A code or an English name [auto]");
    command.add_flag("--itn", arguments_.itn, "Write digits and punctuation (SenseVoice)");
    command.add_flag("--translate", arguments_.translate, "Translate into English (Whisper)");
    add_text(command, "--prompt", "TEXT", arguments_.prompt, "Text that sets the style and spelling (Whisper)");
    command.add_flag("--no-vad", arguments_.no_vad, "Let silence reach the model too");
    add_run_options(command);
  }

  void add_run_options(CLI::App& command) {
    add_text(command, "--precision", "NAME", arguments_.precision,
             "fp32, fp16, int8, uint8 or int4 [int8, or the smallest in a bundle]");
    add_group_size(command);
    add_text(command, "--engine", "NAME", arguments_.engine, "onnxruntime or openvino [as the model and device need]");
    add_text(command, "--device", "NAME", arguments_.device, "CPU, or with OpenVINO, GPU, NPU or AUTO [CPU]");
    add_list(command, "--engine-option", arguments_.engine_options, "A property for OpenVINO; may be repeated")
        ->type_name("KEY=VALUE");
    add_threads(command);
    add_model_options(command);
  }

  void add_json(CLI::App& command) { command.add_flag("--json", arguments_.json, "Print JSON"); }

  void add_transcribe() {
    CLI::App& command = add_command(app_, Command::transcribe, "transcribe", "Turn recordings into text or subtitles");
    add_inputs(command, "FILE", "Audio or video files, folders of them, or - for standard input");
    add_text(command, "-f,--format", "NAME", arguments_.format,
             "txt, json, jsonl, srt, vtt or tsv [as -o ends, else txt]");
    add_text(command, "-o,--output", "PATH", arguments_.output, "A file; for several inputs, a folder");
    add_recognition_options(command);
  }

  static void add_number(CLI::App& command, const char* name, std::optional<double>& number, const char* help) {
    command.add_option_function<double>(name, [&number](double value) { number = value; }, help)->type_name("X");
  }

  void add_speak(std::string_view default_model) {
    CLI::App& command = add_command(app_, Command::speak, "speak", "Turn text into speech");
    command.preparse_callback([this, default_model](size_t) { arguments_.model = default_model; });
    command
        .add_option_function<std::string>(
            "TEXT", [this](const std::string& text) { arguments_.spoken_text = text; }, "What to say [standard input]")
        ->type_name("");
    add_list(command, "--file", arguments_.inputs, "A text file, or a folder of them; may be repeated")
        ->type_name("PATH");
    add_text(command, "-o,--output", "PATH", arguments_.output,
             "A file, or - for standard output; for several texts, a folder")
        ->required();
    add_text(command, "-f,--format", "NAME", arguments_.format,
             "wav, flac, ogg, mp3, pcm, or npy for the spectrogram [as -o ends, else wav; pcm for -]");
    add_text(command, "-m,--model", "MODEL", arguments_.model, kModelHelp)->default_str(std::string(default_model));
    add_text(command, "--voice", "NAME|FILE", arguments_.voice, "One of the model's speakers, or a speaker's vector");
    add_text(command, "-l,--language", "LANG", arguments_.language, "A code or an English name [the voice's own]");
    add_number(command, "--speed", arguments_.speed, "From 0.25 to 4 (Piper) [1]");
    add_text(command, "--seed", "N", arguments_.seed, "Another number gives another reading [0]");
    add_text(command, "--lexicon", "FILE", arguments_.lexicon, "Lines of the form: word = respelling");
    add_number(command, "--threshold", arguments_.threshold, "The probability at which to stop (SpeechT5) [0.5]");
    add_number(command, "--min-length-ratio", arguments_.min_length_ratio, "Least frames for a token (SpeechT5) [0]");
    add_number(command, "--max-length-ratio", arguments_.max_length_ratio, "Most frames for a token (SpeechT5) [20]");
    add_vocoder(command);
    add_run_options(command);
  }

  void add_export() {
    CLI::App& command = add_command(app_, Command::export_model, "export", "Convert a checkpoint for other runtimes");
    add_text(command, "MODEL", "", arguments_.model, "A short name, a hub id, a checkpoint or an OpenVINO bundle")
        ->required();
    add_text(command, "--to", "FORMAT", arguments_.format, "onnx, openvino or coreml")->required();
    add_text(command, "-o,--output", "DIR", arguments_.output, "The folder to write into")->required();
    add_list(command, "--precision", arguments_.precisions, "Any of fp32,fp16,int8,uint8,int4 [fp32]")
        ->delimiter(',')
        ->type_name("LIST");
    add_group_size(command);
    command.add_option_function<int>(
               "--opset", [this](int opset) { arguments_.opset = opset; }, "From 13 [17]")
        ->type_name("N");
    command
        .add_option_function<double>(
            "--window", [this](double seconds) { arguments_.window = seconds; },
            "For coreml: the audio taken at once [15]")
        ->type_name("SECONDS");
    add_vocoder(command);
    add_text(command, "--layout", "NAME", arguments_.layout, "The runtime to write for [the family's usual one]");
    command.add_flag("--no-verify", arguments_.no_verify, "Do not compare the written graphs with the fp32 one");
    add_threads(command);
    add_json(command);
    add_model_options(command);
  }

  void add_eval() {
    CLI::App& command = add_command(app_, Command::eval, "eval", "Measure error rates and speed");
    add_list(command, "MANIFEST", arguments_.inputs, "JSON lines with audio_filepath and text")->required();
    add_json(command);
    add_recognition_options(command);
  }

  void add_inspect() {
    CLI::App& command = add_command(app_, Command::inspect, "inspect", "Show what a model is, without running it");
    add_text(command, "MODEL", "", arguments_.model, kModelHelp)->required();
    command.add_flag("--tensors", arguments_.tensors, "List every tensor");
    add_json(command);
    add_model_options(command);
  }

  void add_models() {
    CLI::App& models = *app_.add_subcommand("models", "Manage the cache of models from the hub");
    CLI::App& list = add_command(models, Command::list, "list", "Show the cached models and the short names");
    add_json(list);
    add_cache_option(list);

    CLI::App& pull = add_command(models, Command::pull, "pull", "Download or update models, and print their folders");
    add_inputs(pull, "MODEL", "Short names or hub ids");
    add_hub_options(pull);

    CLI::App& remove = add_command(models, Command::remove, "remove", "Delete models from the cache");
    add_inputs(remove, "MODEL", "Short names or hub ids");
    add_text(remove, "--revision", "NAME", arguments_.revision, "Only this branch, tag or commit")->group("HUB");
    add_cache_option(remove);
  }

  Arguments arguments_;
  CLI::App app_{"Converts speech models and runs them.", "voxport"};
};

}  // namespace

Arguments parse_arguments(std::span<const char* const> words, const DefaultModels& defaults) {
  return Parser(defaults).parse(words);
}

}  // namespace voxport
