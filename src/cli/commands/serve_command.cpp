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

class Serve final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("-m,--model", "MODEL", names_,
               fmt("{}; may be repeated [{} and {}]", kModelHelp, kDefaultRecognitionModel, kDefaultSynthesisModel));
    flags.list("--voice", "NAME=FILE", voices_, "A voice file that requests can ask for by name; may be repeated");
    declare_access(flags);
    declare_limits(flags);
    run_.declare(flags);
    run_.declare_workers(flags);
    declare_vocoder(flags, source_);
    declare_source(flags, source_);
  }

  void run(Console& console) override {
    const ServerOptions options = server_options();
    const RunOptions run_options = run_.options();
    if (const auto warning = check_access(options)) console.note(*warning);
    ServedModels models = load(run_options, console);
    const std::string served = describe(models);
    Server server(std::move(models), options, console);
    console.note(fmt("Serving {} at {}", served, server.url()));
    server.run();
  }

 private:
  void declare_access(Flags& flags) {
    flags.text("--host", "ADDRESS", options_.host, fmt("Where to listen; 0.0.0.0 is everywhere [{}]", options_.host))
        .group("ACCESS");
    flags.integer("--port", "N", port_, fmt("0 takes any that is free [{}]", options_.port))
        .within(0, 65535)
        .group("ACCESS");
    flags.text("--api-key", "KEY", key_, "What clients must send as a bearer token [VOXPORT_API_KEY]").group("ACCESS");
    flags.list("--allow-host", "NAME", options_.allowed_hosts, "A further name to answer to, or *; may be repeated")
        .group("ACCESS");
    flags
        .list("--allow-origin", "ORIGIN", options_.allowed_origins,
              "A site whose pages may call, or *; may be repeated")
        .group("ACCESS");
  }

  void declare_limits(Flags& flags) {
    const auto limit = [&](const char* name, const char* kind, std::optional<int64_t>& field, const char* help,
                           double usual, int64_t most) {
      flags.integer(name, kind, field, fmt("{} [{:.0f}]", help, usual)).within(1, most).group("LIMITS");
    };
    const ServerLimits& usual = options_.limits;
    limit("--max-upload", "MB", megabytes_, "The size of an upload",
          static_cast<double>(usual.upload_bytes) / kMegabyte, 1'000'000);
    limit("--max-disk", "MB", disk_megabytes_, "The size of all uploads at once",
          static_cast<double>(usual.disk_bytes) / kMegabyte, 1'000'000'000);
    limit("--max-duration", "SECONDS", seconds_, "The length of its audio", usual.audio_seconds, 10'000'000);
    limit("--max-text", "N", characters_, "The characters of a text to speak", usual.text_characters, 10'000'000);
    limit("--max-requests", "N", requests_, "Requests that upload, wait or run at once", usual.requests, 10'000);
    limit("--idle-timeout", "SECONDS", idle_, "How long a client may send or read nothing", usual.idle_seconds, 86'400);
    limit("--keep-alive", "SECONDS", quiet_, "How often a client that waits for a transcript is sent a blank line",
          usual.keep_alive_seconds, 86'400);
  }

  ServerOptions server_options() const {
    // An unset shell variable must not leave the server open.
    if (key_ && key_->empty()) fail_usage("--api-key is empty");
    ServerOptions options = options_;
    options.api_key = key_.value_or(environment("VOXPORT_API_KEY").value_or(""));
    if (port_) options.port = static_cast<int>(*port_);
    if (megabytes_) options.limits.upload_bytes = *megabytes_ * kMegabyte;
    if (disk_megabytes_ && megabytes_ > disk_megabytes_) fail_usage("--max-disk may not be less than --max-upload");
    options.limits.disk_bytes = disk_megabytes_ ? *disk_megabytes_ * kMegabyte
                                                : std::max(options.limits.disk_bytes, options.limits.upload_bytes);
    options.limits.upload_bytes = std::min(options.limits.upload_bytes, options.limits.disk_bytes);
    if (seconds_) options.limits.audio_seconds = static_cast<double>(*seconds_);
    if (characters_) options.limits.text_characters = static_cast<int>(*characters_);
    if (requests_) options.limits.requests = static_cast<int>(*requests_);
    if (idle_) options.limits.idle_seconds = static_cast<double>(*idle_);
    if (quiet_) options.limits.keep_alive_seconds = static_cast<double>(*quiet_);
    return options;
  }

  ServedModels load(const RunOptions& options, Console& console) const {
    if (names_.size() != 1 && !(source_.base.empty() && source_.revision.empty())) {
      fail_usage("--base and --revision are for a server of one model; export the model to serve it among others");
    }
    const std::vector<NamedVoice> voices = named_voices();
    if (!names_.empty()) return load_models(requests_for(names_), voices, options, console);

    ServedModels models = load_models(requests_for({std::string(kDefaultRecognitionModel)}), {}, options, console);
    // Nobody asked for this voice, and it needs a program that many machines lack.
    try {
      models.speech = load_models(requests_for({std::string(kDefaultSynthesisModel)}), voices, options, console).speech;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled || !voices.empty()) throw;
      console.note(fmt("Serving no speech: {}", error.what()));
    }
    return models;
  }

  std::vector<ModelRequest> requests_for(const std::vector<std::string>& names) const {
    std::vector<ModelRequest> requests(names.size(), source_);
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
  ModelRequest source_;
  RunFlags run_;
  ServerOptions options_;
  std::optional<std::string> key_;
  std::optional<int64_t> port_;
  std::optional<int64_t> megabytes_;
  std::optional<int64_t> disk_megabytes_;
  std::optional<int64_t> seconds_;
  std::optional<int64_t> characters_;
  std::optional<int64_t> requests_;
  std::optional<int64_t> idle_;
  std::optional<int64_t> quiet_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace voxport
