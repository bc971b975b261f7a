#include "cli/program.h"

#include "cli/commands/commands.h"
#include "cli/grammar.h"
#include "cli/reports.h"

namespace voxport {
namespace {

// The last two are what a shell reports for a program ended by SIGINT and by SIGPIPE.
enum class Status : uint8_t { done = 0, failed = 1, usage = 2, mismatch = 3, interrupted = 130, reader_gone = 141 };

const std::vector<NamedCommand>& all_named_commands() {
  static const std::vector<NamedCommand> commands = {
      {"transcribe",
       "Turn recordings into text or subtitles",
       transcribe_command,
       {"talk.mp3", "talk.mp4 -o talk.srt -m whisper-base -l en", "calls/ -o transcripts/ -f txt,json",
        "talk.mp3 --beam-size 4 --hotwords 'Siobhan,Kubernetes'", "interview.mp3 --diarize -o interview.md",
        "--mic --live -m whisper-base"}},
      {"diarize",
       "Find who speaks when, without the words",
       diarize_command,
       {"meeting.wav", "calls/ -o turns/ -f json --num-speakers 2", "show.mp3 --known-speaker Ann=ann.wav"}},
      {"align",
       "Time a text against its recording",
       align_command,
       {"talk.mp4 corrected.txt -o talk.srt", "film.mkv late.srt -o film.srt", "chapter.mp3 chapter.txt -f json"}},
      {"speak",
       "Turn text into speech",
       speak_command,
       {"'Hello there.' -o hello.wav", "--file chapter.md -o chapter.mp3 --speed 1.2",
        "--file chapters/ -o audio/ -f opus -m piper/en_GB-cori-high",
        "--file book.epub -o book.m4b -m kokoro --voice bf_emma --loudness -19"}},
      {"voices",
       "List the voices that can speak, with their languages and licences",
       voices_command,
       {"-l de", "-m ./my-voice.onnx"}},
      {"serve",
       "Answer OpenAI's audio and Realtime routes and Wyoming, and show a web page",
       serve_command,
       {"", "-m whisper-base -m piper/en_GB-cori-high --port 9000", "--host 0.0.0.0 --api-key \"$KEY\""}},
      {"export",
       "Convert a checkpoint for other runtimes",
       export_command,
       {"whisper-base --to onnx -o whisper-onnx --precision fp32,int8", "./my-fine-tune --to coreml -o my-coreml",
        "whisper-base --to openvino -o whisper-ir --precision int4 --max-drift 1%"}},
      {"verify",
       "Prove a bundle or a tuned build against its checkpoint",
       verify_command,
       {"whisper-onnx", "whisper-onnx --audio calls/ --max-drift 2% --report report.html", "whisper-base"}},
      {"eval",
       "Measure error rates and speed",
       eval_command,
       {"test.jsonl -m whisper-base", "test.csv -m ./my-fine-tune -l de --json", "meetings/"}},
      {"inspect",
       "Show what a model is, without running it",
       inspect_command,
       {"whisper-base", "./my-fine-tune --tensors"}},
      {"models", "Manage the cache of models from the hub", nullptr, {"list", "pull whisper-base"}},
      {"list", "Show the cached models and the short names", list_models_command, {"", "--json"}, "models"},
      {"pull",
       "Download or update models, and print their folders",
       pull_models_command,
       {"whisper-base piper/en_GB-cori-high"},
       "models"},
      {"remove", "Delete models from the cache", remove_models_command, {"whisper-base"}, "models"},
  };
  return commands;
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

CommandGrammar program_grammar() { return describe_command_line(all_named_commands()); }

int run_program(std::span<const char* const> words) {
  Console console;
  try {
    Invocation invocation = parse_command_line(words, all_named_commands());
    invocation.command ? invocation.command->run(console) : console.print(invocation.text);
    invocation.command.reset();  // A graph's operations are counted when it is unloaded.
    if (is_profiling()) console.note(trim(profile_report(profile_so_far())));
    return static_cast<int>(console.had_errors() ? Status::failed : Status::done);
  } catch (const ReaderGone&) {
    return static_cast<int>(Status::reader_gone);
  } catch (const std::exception& failure) {
    return static_cast<int>(report(failure, console));
  }
}

}  // namespace voxport
