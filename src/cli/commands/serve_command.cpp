// `voxport serve`.
#include <algorithm>

#include "base/os/system.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "server/guard.h"
#include "server/load.h"
#include "server/server.h"

namespace voxport {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

std::string describe(const ServedModels& models) {
  std::vector<std::string> parts;
  parts.reserve(models.recognition.size() + models.speech.size());
  for (const RecognitionModel& model : models.recognition) parts.push_back(model.id + " (transcription)");
  for (const SpeechModel& model : models.speech) parts.push_back(model.id + " (speech)");
  return join(parts);
}

// As they are typed.
struct ServerNumbers {
  int port = ServerOptions().port;
  std::optional<int> wyoming_port;
  std::optional<int64_t> upload_megabytes;
  std::optional<int64_t> disk_megabytes;
};

const OptionTable<ServerNumbers>& number_options() {
  using Options = ServerNumbers;
  const auto megabytes = [](uint64_t bytes) { return fmt("{}", bytes / kMegabyte); };
  static const auto table =
      OptionTable<Options>{
          option("port", &Options::port, "0 takes any that is free").range(0, 65535).heading("Access"),
          option("wyoming_port", &Options::wyoming_port, "Also serve Home Assistant's protocol, usually at 10300")
              .range(0, 65535)
              .by_default("not served")
              .heading("Access"),
          option("max_upload", &Options::upload_megabytes, "The size of an upload")
              .range(1, 1e6)
              .placeholder("MB")
              .by_default(megabytes(ServerLimits().upload_bytes)),
          option("max_disk", &Options::disk_megabytes, "The size of all uploads at once")
              .range(1, 1e9)
              .placeholder("MB")
              .by_default(megabytes(ServerLimits().disk_bytes)),
      }
          .heading("Limits");
  return table;
}

const OptionTable<ServerLimits>& limit_options() {
  using Options = ServerLimits;
  static const auto table =
      OptionTable<Options>{
          option("max_duration", &Options::audio_seconds, "The length of an upload's audio")
              .range(1, 1e7)
              .placeholder("SECONDS"),
          option("max_text", &Options::text_characters, "The characters of a text to speak").range(1, 1e7),
          option("max_requests", &Options::requests, "Requests that upload, wait or run at once").range(1, 1e4),
          option("max_sessions", &Options::sessions, "Live sessions at once").range(1, 1e3),
          option("idle_timeout", &Options::idle_seconds, "How long a client may send or read nothing")
              .range(1, 86'400)
              .placeholder("SECONDS"),
          option("keep_alive", &Options::keep_alive_seconds,
                 "How often a client that waits for a transcript is sent a blank line")
              .range(1, 86'400)
              .placeholder("SECONDS"),
      }
          .heading("Limits");
  return table;
}

class Serve final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("-m,--model", "MODEL", names_,
               fmt("{}; may be repeated [{} and {}]", kModelHelp, kDefaultRecognitionModel, kDefaultSynthesisModel));
    flags.list("--voice", "NAME=FILE", voices_, "A voice file that requests can ask for by name; may be repeated");
    flags.option(*speaker_options().find("diarization_model"), speakers_);
    declare_access(flags);
    flags.options(number_options(), numbers_);
    flags.options(limit_options(), limits_);
    model_.declare_run(flags);
    model_.declare_source(flags);
  }

  void run(Console& console) override {
    const ServerOptions options = server_options();
    const RunOptions run_options = model_.run_options();
    if (const auto warning = check_access(options)) console.note(*warning);
    if (const auto warning = wyoming_warning(options)) console.note(*warning);
    ServedModels models = load(run_options, console);
    const std::string served = describe(models);
    Server server(std::move(models), options, console);
    if (options.wyoming_port) console.note(fmt("Serving Wyoming at {}", server.wyoming_url()));
    console.note(fmt("Serving {} at {}", served, server.url()));
    server.run();
  }

 private:
  void declare_access(Flags& flags) {
    flags.text("--host", "ADDRESS", options_.host, fmt("Where to listen; 0.0.0.0 is everywhere [{}]", options_.host))
        .heading("Access");
    flags.text("--api-key", "KEY", key_, "What clients must send as a bearer token [VOXPORT_API_KEY]")
        .heading("Access");
    flags.list("--allow-host", "NAME", options_.allowed_hosts, "A further name to answer to, or *; may be repeated")
        .heading("Access");
    flags
        .list("--allow-origin", "ORIGIN", options_.allowed_origins,
              "A site whose pages may call, or *; may be repeated")
        .heading("Access");
  }

  ServerOptions server_options() const {
    // An unset shell variable must not leave the server open.
    if (key_ && key_->empty()) fail_usage("--api-key is empty");
    ServerOptions options = options_;
    options.api_key = key_.value_or(environment("VOXPORT_API_KEY").value_or(""));
    const auto [port, wyoming_port, upload, disk] = number_options().read(numbers_);
    options.port = port;
    options.wyoming_port = wyoming_port;
    ServerLimits& limits = options.limits = limit_options().read(limits_);
    if (disk && upload > disk) fail_usage("--max-disk may not be less than --max-upload");
    if (upload) limits.upload_bytes = *upload * kMegabyte;
    limits.disk_bytes = disk ? *disk * kMegabyte : std::max(limits.disk_bytes, limits.upload_bytes);
    limits.upload_bytes = std::min(limits.upload_bytes, limits.disk_bytes);
    return options;
  }

  ServedModels load(const RunOptions& options, Console& console) const {
    const ModelRequest source = model_.request();
    if (names_.size() != 1 && !(source.base.empty() && source.revision.empty()))
      fail_usage("--base and --revision are for a server of one model; export the model to serve it among others");
    const std::vector<NamedVoice> voices = named_voices();
    const std::string diarizer = speaker_options().read(speakers_).model;
    if (!names_.empty()) return load_models(requests_for(names_), voices, diarizer, options, console);

    ServedModels models =
        load_models(requests_for({std::string(kDefaultRecognitionModel)}), {}, diarizer, options, console);
    // Nobody asked for this voice, and it needs a program that many machines lack.
    try {
      models.speech =
          load_models(requests_for({std::string(kDefaultSynthesisModel)}), voices, {}, options, console).speech;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled || !voices.empty()) throw;
      console.note(fmt("Serving no speech: {}", error.what()));
    }
    return models;
  }

  std::vector<ModelRequest> requests_for(const std::vector<std::string>& names) const {
    std::vector<ModelRequest> requests(names.size(), model_.request());
    for (size_t i = 0; i < names.size(); ++i) requests[i].name = names[i];
    return requests;
  }

  std::vector<NamedVoice> named_voices() const {
    std::vector<NamedVoice> voices;
    for (const std::string& voice : voices_) {
      const size_t sign = voice.find('=');
      if (sign == 0 || sign == std::string::npos) fail_usage("--voice takes NAME=FILE, not '{}'", voice);
      voices.push_back({voice.substr(0, sign), voice.substr(sign + 1)});
    }
    return voices;
  }

  std::vector<std::string> names_;
  std::vector<std::string> voices_;
  ModelFlags model_;
  ServerOptions options_;
  std::optional<std::string> key_;
  NamedOptions speakers_;
  NamedOptions numbers_;
  NamedOptions limits_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace voxport
