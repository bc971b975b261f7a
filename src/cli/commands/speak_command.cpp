// `voxport speak`.
#include <unistd.h>

#include <algorithm>

#include "api/text_to_speech.h"
#include "base/files/text_file.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "pipeline/jobs/file_plan.h"

namespace voxport {
namespace {

constexpr InputKind kTextFiles{.extensions = ".markdown .md .ssml .txt", .name = ".txt, .md or .ssml file"};

// As typed.
struct Arguments {
  std::optional<std::string> spoken_text;
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  std::string language;
  std::string voice;
  std::string seed;
  std::string lexicon;
  std::optional<double> speed;
  fs::path saved_voice;
  bool overwrite = false;
  // What needs no further reading.
  SynthesisOptions synthesis;
};

std::vector<std::string> inputs_of(const Arguments& arguments) {
  if (arguments.spoken_text && !arguments.inputs.empty()) fail_usage("give either TEXT or --file, not both");
  if (std::ranges::count(arguments.inputs, kStandardStream) > 1) fail_usage("standard input can be read only once");
  return arguments.inputs.empty() ? std::vector{std::string(kStandardStream)} : arguments.inputs;
}

// Without its dot, as -f would name it.
std::string extension_of(const fs::path& file) {
  return file.has_extension() ? ascii_lower(file.extension().string().substr(1)) : "";
}

std::string format_name(const Arguments& arguments, bool to_folder) {
  std::string name = ascii_lower(arguments.format);
  if (name.empty() && !to_folder) name = extension_of(arguments.output);
  if (name.empty()) name = arguments.output == kStandardStream ? "pcm" : "wav";
  return name;
}

SpeakOptions speak_options(const Arguments& arguments, std::string_view format) {
  SpeakOptions options{.synthesis = arguments.synthesis};
  set_speech_format(options, format);
  options.synthesis.language = parse_language(arguments.language);
  options.synthesis.speed = arguments.speed.value_or(1);
  const fs::path voice = arguments.voice;
  std::error_code unreadable;
  if (voice.has_parent_path() || voice.has_extension() || fs::is_regular_file(voice, unreadable)) {
    options.synthesis.voice_file = voice;
  } else {
    options.synthesis.voice = arguments.voice;
  }
  if (!arguments.seed.empty()) {
    const int64_t seed = parse_integer(arguments.seed).value_or(-1);
    if (seed < 0) fail_usage("--seed takes a whole number from 0 to {}, not '{}'", INT64_MAX, arguments.seed);
    options.seed = static_cast<uint64_t>(seed);
  }
  if (!arguments.lexicon.empty()) options.lexicon = Lexicon::read(arguments.lexicon);
  return options;
}

bool has_typed_text(const Arguments& arguments) {
  return arguments.spoken_text && *arguments.spoken_text != kStandardStream;
}

std::string text_of(const fs::path& input, const Arguments& arguments) {
  std::string text = has_typed_text(arguments) ? decode_text(*arguments.spoken_text)
                                               : read_text_input(input.string(), kMaxSpokenTextBytes);
  check_text(text);
  return text;
}

// Loads the model when the first text has proved good.
class Job {
 public:
  Job(const Arguments& arguments, const ModelRequest& request, const RunOptions& run, Console& console)
      : arguments_(arguments), request_(request), run_(run), console_(console) {}

  void run() {
    if (arguments_.output.empty()) return only_save_voice();
    if (arguments_.saved_voice.lexically_normal() == fs::path(arguments_.output).lexically_normal())
      fail_usage("--save-voice and -o name the same file");
    const std::vector<std::string> inputs = inputs_of(arguments_);
    std::error_code unreadable;
    const bool many = inputs.size() > 1 || fs::is_directory(inputs[0], unreadable);
    to_folder_ = writes_to_folder(arguments_.output, many, audio_format(extension_of(arguments_.output)).has_value());
    const std::string format = format_name(arguments_, to_folder_);
    options_ = speak_options(arguments_, format);
    const FilePlan plan = plan_files(inputs, format);
    if (arguments_.output == kStandardStream) {
      if (isatty(STDOUT_FILENO) == 1) fail_usage("will not write audio to a terminal; use a pipe, or -o FILE");
      if (plan.files.size() > 1) fail_usage("several texts cannot share standard output; give a folder with -o");
    }
    for (const UnreadableInput& input : plan.unreadable) console_.error(input.error);
    warn_of_a_file_name();
    for (const PlannedFile& file : plan.files) speak_one(file);
    if (skipped_ > 0) console_.note(fmt("{} of {} files were there already.", skipped_, plan.files.size()));
  }

 private:
  FilePlan plan_files(std::span<const std::string> inputs, std::string_view format) const {
    FilePlan plan(console_);
    plan.side_inputs = {options_.synthesis.voice_file, arguments_.lexicon};
    for (const std::string& input : inputs) plan.add(input, kTextFiles);
    to_folder_ ? plan.write_into_folder(arguments_.output, format) : plan.write_to_file(arguments_.output);
    std::vector<fs::path> outputs(plan.files.size());
    std::ranges::transform(plan.files, outputs.begin(), &PlannedFile::output);
    plan.protect_inputs(outputs);
    return plan;
  }

  void only_save_voice() {
    if (arguments_.saved_voice.empty() || arguments_.spoken_text || !arguments_.inputs.empty())
      fail_usage("--output is required: -o FILE, or -o - for standard output");
    options_ = speak_options(arguments_, "wav");
    load_model();
  }

  void load_model() {
    model_ = std::make_unique<TextToSpeech>(request_, run_, console_);
    model_->check(options_);
    if (!arguments_.saved_voice.empty()) model_->save_voice(options_, arguments_.saved_voice, console_);
  }

  void warn_of_a_file_name() {
    const std::string text = arguments_.spoken_text.value_or("");
    std::error_code unreadable;
    if (fs::path(text).has_extension() && fs::is_regular_file(text, unreadable)) {
      console_.note(fmt("Saying the name '{}'; --file reads what is in that file.", text));
    }
  }

  void speak_one(const PlannedFile& file) {
    console_.throw_if_cancelled();
    std::string name = file.input.string();
    if (file.input == kStandardStream) name = has_typed_text(arguments_) ? "the text" : "standard input";
    const auto attempt_to = [&](const std::function<void()>& action) {
      attempt(console_, [&] { with_context(fmt("cannot speak {}", name), action); });
    };
    std::string text;
    attempt_to([&] { text = text_of(file.input, arguments_); });
    if (text.empty()) return;
    if (!model_) load_model();
    if (file.output.empty()) return show(to_standard_output(text), "");
    attempt_to([&] {
      const SpeechFile output{.path = file.output, .skip_if_done = to_folder_, .overwrite = arguments_.overwrite};
      show(model_->speak(text, options_, output, console_), to_folder_ ? name + ": " : "");
    });
  }

  SpeakReport to_standard_output(std::string_view text) {
    if (options_.format == AudioFormat::pcm) {
      console_.note(fmt("Raw PCM: 16-bit little-endian, mono, {} Hz.", model_->sample_rate()));
    }
    const ByteSink sink{.append = [&](std::string_view bytes) { console_.print(bytes); }};
    return model_->speak(text, options_, sink, console_);
  }

  void show(const SpeakReport& report, std::string_view prefix) {
    skipped_ += report.skipped ? 1 : 0;
    for (const std::string& warning : report.warnings()) console_.note(fmt("{}{}", prefix, warning));
  }

  const Arguments& arguments_;
  const ModelRequest& request_;
  const RunOptions& run_;
  Console& console_;
  SpeakOptions options_;
  bool to_folder_ = false;
  size_t skipped_ = 0;
  std::unique_ptr<TextToSpeech> model_;
};

void declare_language_model(Flags& flags, Arguments& a) {
  CodeOptions& codes = a.synthesis.codes;
  for (Flag flag : {
           flags.text("--instruct", "TEXT", a.synthesis.instruction, "How to speak, or the voice to design"),
           flags.text("--voice-text", "TEXT", a.synthesis.voice_text, "What the recording says, for a closer clone"),
           flags.path("--save-voice", "FILE", a.saved_voice, "Keep the cloned voice; needs no text and no -o"),
           flags.number("--temperature", "X", codes.first.temperature,
                        "Of a frame's first code; 0 takes the best [0.9]"),
           flags.integer("--top-k", "N", codes.first.top_k, "Draw among so many; 0 is all [50]"),
           flags.number("--top-p", "X", codes.first.top_p, "Draw among the best that have this probability [1]"),
           flags.number("--repetition-penalty", "X", codes.repetition_penalty,
                        "On first codes that came before [1.05]"),
           flags.number("--subtalker-temperature", "X", codes.others.temperature, "Of a frame's other codes [0.9]"),
           flags.integer("--subtalker-top-k", "N", codes.others.top_k, "Likewise [50]"),
           flags.number("--subtalker-top-p", "X", codes.others.top_p, "Likewise [1]"),
           flags.integer("--max-frames", "N", codes.max_frames, "The most frames, of 80 ms, in any sentence [8191]"),
           flags.integer("--frames", "N", codes.frames, "Exactly so many in each sentence, for benchmarks"),
           flags.toggle("--streaming-text", codes.streaming_text,
                        "Give the model one token a frame, not the text first"),
       }) {
    flag.group("Qwen3-TTS (its checkpoint sets the defaults)");
  }
}

class Speak final : public Command {
 public:
  void declare(Flags& flags) override {
    Arguments& a = arguments_;
    flags.text("TEXT", "", a.spoken_text, "What to say [standard input]");
    flags.list("--file", "PATH", a.inputs, "A text, Markdown or SSML file, or a folder of them; may be repeated");
    flags.text("-o,--output", "PATH", a.output, "A file, or - for standard output; for several texts, a folder");
    flags.text("-f,--format", "NAME", a.format,
               "wav, flac, ogg, mp3, pcm, opus, aac, or npy for the spectrogram [as -o ends, else wav; pcm for -]");
    flags.toggle("--overwrite", a.overwrite, "In a folder, make all again, and replace foreign and edited files");
    declare_model(flags, model_, kDefaultSynthesisModel);
    flags.text("--voice", "NAME|FILE", a.voice,
               "One of the model's speakers, a recording to clone, or a saved voice or vector");
    flags.text("-l,--language", "LANG", a.language, "A code or an English name [the voice's own]");
    flags.number("--speed", "X", a.speed, "From 0.25 to 4 (Piper) [1]");
    flags.text("--seed", "N", a.seed, "Another number gives another reading [0]");
    flags.text("--lexicon", "FILE", a.lexicon, "Lines of the form: word = respelling");
    flags.number("--threshold", "X", a.synthesis.threshold, "The probability at which to stop (SpeechT5) [0.5]");
    flags.number("--min-length-ratio", "X", a.synthesis.min_length_ratio, "Least frames for a token [0]");
    flags.number("--max-length-ratio", "X", a.synthesis.max_length_ratio,
                 "Most frames for a token [SpeechT5 20, Qwen3-TTS 8]");
    declare_language_model(flags, a);
    declare_vocoder(flags, model_);
    run_.declare(flags);
    declare_source(flags, model_);
  }

  void run(Console& console) override { Job(arguments_, model_, run_.options(), console).run(); }

 private:
  Arguments arguments_;
  ModelRequest model_;
  RunFlags run_;
};

}  // namespace

std::unique_ptr<Command> speak_command() { return std::make_unique<Speak>(); }

}  // namespace voxport
