#include "cli/program.h"

#include <array>

#include "cli/commands/commands.h"
#include "cli/grammar.h"
#include "cli/reports.h"

namespace voxport {
namespace {

// The last two are what a shell reports for a program ended by SIGINT and by SIGPIPE.
enum class Status : uint8_t { done = 0, failed = 1, usage = 2, mismatch = 3, interrupted = 130, reader_gone = 141 };

constexpr auto kCommands = std::to_array<NamedCommand>({
    {"transcribe", "Turn recordings into text or subtitles", transcribe_command},
    {"speak", "Turn text into speech", speak_command},
    {"serve", "Answer OpenAI's audio routes, and show a web page", serve_command},
    {"export", "Convert a checkpoint for other runtimes", export_command},
    {"verify", "Prove a bundle or a tuned build against its checkpoint", verify_command},
    {"eval", "Measure error rates and speed", eval_command},
    {"inspect", "Show what a model is, without running it", inspect_command},
    {"models", "Manage the cache of models from the hub", nullptr},
    {"list", "Show the cached models and the short names", list_models_command, "models"},
    {"pull", "Download or update models, and print their folders", pull_models_command, "models"},
    {"remove", "Delete models from the cache", remove_models_command, "models"},
});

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

CommandGrammar program_grammar() { return describe_command_line(kCommands); }

int run_program(std::span<const char* const> words) {
  Console console;
  try {
    const Invocation invocation = parse_command_line(words, kCommands);
    invocation.command ? invocation.command->run(console) : console.print(invocation.text);
    if (is_profiling()) console.note(trim(profile_report(profile_so_far())));
    return static_cast<int>(console.had_errors() ? Status::failed : Status::done);
  } catch (const ReaderGone&) {
    return static_cast<int>(Status::reader_gone);
  } catch (const std::exception& failure) {
    return static_cast<int>(report(failure, console));
  }
}

}  // namespace voxport
