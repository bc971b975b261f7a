#include "pipeline/speak/synthesis_pipeline.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/files/text_file.h"
#include "base/hash.h"
#include "pipeline/jobs/output_record.h"
#include "pipeline/speak/speech_journal.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

std::string short_hash(std::string_view text) { return Hasher().add(text).finish().substr(0, 16); }

std::string listed(std::u32string_view characters) {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> names;
  for (const char32_t character : characters.substr(0, kMostShown)) {
    names.push_back(fmt("{} (U+{:04X})", to_utf8({&character, 1}), static_cast<uint32_t>(character)));
  }
  if (characters.size() > kMostShown) names.push_back(fmt("and {} more", characters.size() - kMostShown));
  return join(names);
}

// What comes before a matrix of floats in a NumPy file: the magic, version 1.0, and the 118 bytes that fill it to 128.
std::string npy_header(int64_t rows, int64_t columns) {
  constexpr std::string_view kStart("\x93NUMPY\x01\x00\x76\x00", 10);
  return fmt("{}{:<117}\n", kStart,
             fmt("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}", rows, columns));
}

// Joins the lines of one text as they come.
class Assembly {
 public:
  Assembly(const Script& script, const SpeakOptions& options, int rate, const ByteSink& sink)
      : report{.ignored = script.ignored}, script_(script), options_(options), rate_(rate), sink_(sink) {}

  void add_unsaid(std::u32string_view characters) {
    for (const char32_t character : characters) {
      if (unsaid_.insert(character).second) report.unsaid += character;
    }
  }

  // The next samples of a line that is not finished.
  void stream(const ScriptLine& line, std::span<const float> samples) {
    if (streamed_ == 0) pause_ = std::max(pause_, line.pause_before);
    if (samples.empty()) return;
    if (!encoder_) {
      if (options_.before_audio) options_.before_audio(report);
      encoder_ = AudioEncoder::open(options_.format, rate_, sink_);
      write_silence(script_.lines.front().pause_before);
    } else if (streamed_ == 0) {
      write_silence(pause_);
    }
    encoder_->write(to_pcm16(samples));
    streamed_ += samples.size();
    pause_ = 0;
  }

  void add(const ScriptLine& line, const Speech& speech) {
    add_unsaid(speech.unsaid);
    if (speech.ending != Ending::finished) report.cut_off.emplace_back(line.utterance.text, speech.ending);
    if (speech.spectrogram && speech.spectrogram.count() > 0) {
      const std::span<const float> values = speech.spectrogram.values<float>();
      frames_.insert(frames_.end(), values.begin(), values.end());
      bins_ = speech.spectrogram.size(-1);
    }
    stream(line, std::span(speech.samples).subspan(streamed_));
    streamed_ = 0;
  }

  bool is_empty() const { return !encoder_ && bins_ == 0; }

  void finish() {
    if (encoder_) {
      write_silence(script_.pause_after);
      return encoder_->finish();
    }
    if (is_empty()) {
      if (options_.before_audio) options_.before_audio(report);
      std::string why = listed(report.unsaid);
      if (why.empty() && !report.cut_off.empty()) why = describe(report.cut_off[0].second);
      throw NothingToSay(fmt("this model can say nothing of the text{}{}", why.empty() ? "" : ": ", why));
    }
    sink_.append(npy_header(std::ssize(frames_) / bins_, bins_));
    sink_.append(Tensor::of(frames_).bytes());
  }

  SpeakReport report;

 private:
  void write_silence(double seconds) {
    if (seconds > 0) encoder_->write(std::vector<int16_t>(std::lround(seconds / options_.synthesis.speed * rate_)));
  }

  const Script& script_;
  const SpeakOptions& options_;
  int rate_;
  const ByteSink& sink_;
  std::unique_ptr<AudioEncoder> encoder_;
  std::set<char32_t> unsaid_;
  double pause_ = 0;
  size_t streamed_ = 0;
  std::vector<float> frames_;
  int64_t bins_ = 0;
};

// All that a line's audio depends on, but for the line.
std::string settings_key(std::string_view identity, const SynthesisOptions& options) {
  return fmt("{}\n{}{}\n", identity, synthesis_options().resume_key(options), options.spectrogram);
}

std::string settings_key_v1(std::string_view identity, const SynthesisOptions& options) {
  NamedOptions named = synthesis_options().affecting_result(options);
  if (options.spectrogram) named["spectrogram"] = {"true"};
  return fmt("{}\n{}", identity, version1_speech_options(std::move(named)));
}

// All that a file depends on. The seed and the lexicon count through the lines' seeds, so that a new entry in a lexicon
// outdates only the texts that have its word.
std::string recipe_of(std::string_view settings, const Script& script, const SpeakOptions& options) {
  Hasher recipe;
  recipe.add(settings).add(audio_format_names()[static_cast<size_t>(options.format)]);
  for (const ScriptLine& line : script.lines) recipe.add(fmt(" {} {}", line.utterance.seed, line.pause_before));
  if (script.pause_after > 0) recipe.add(fmt(" {}", script.pause_after));
  return recipe.finish();
}

}  // namespace

void set_speech_format(SpeakOptions& options, std::string_view name) {
  const std::string lower = ascii_lower(name);
  const std::optional<AudioFormat> format = lower == "raw" ? AudioFormat::pcm : audio_format(lower);
  options.synthesis.spectrogram = lower == "npy";
  if (!format && !options.synthesis.spectrogram) {
    fail_option("format", "unknown format '{}'; let the file's name end in, or `format` name, one of: {}, npy", name,
                join(audio_format_names()));
  }
  options.format = format.value_or(AudioFormat::wav);
}

std::string_view speech_format_name(const SpeakOptions& options) {
  return options.synthesis.spectrogram ? "npy" : audio_format_names()[static_cast<size_t>(options.format)];
}

const OptionTable<SpeakOptions>& speak_options() {
  using Options = SpeakOptions;
  static const auto table = [] {
    std::vector<std::string_view> formats = audio_format_names();
    formats.emplace_back("npy");
    return OptionTable<Options>{
        option<Options>("format", "wav, flac, ogg, mp3, pcm, opus, aac, or npy for the spectrogram", set_speech_format,
                        [](const Options& options) { return OptionValues{std::string(speech_format_name(options))}; })
            .letter('f')
            .placeholder("NAME")
            .choices(formats)
            .by_default("as the file's name ends, else wav"),
        option("seed", &Options::seed, "Seeds the sampling; another number gives other audio").range(0),
        option<Options>(
            "lexicon", "Lines of the form: word = respelling",
            [](Options& options, std::string_view file) {
              options.lexicon_file = file;
              options.lexicon = file.empty() ? Lexicon() : Lexicon::read(file);
            },
            [](const Options& options) { return OptionField<fs::path>::get(options.lexicon_file); })
            .file(),
    }
        .include(&Options::synthesis, synthesis_options());
  }();
  return table;
}

std::vector<fs::path> files_named_by(const SpeakOptions& options) {
  std::vector<fs::path> files;
  for (const auto& [name, paths] : speak_options().files(options))
    files.insert(files.end(), paths.begin(), paths.end());
  return files;
}

std::vector<std::string> SpeakReport::warnings() const {
  std::vector<std::string> sentences;
  if (!unsaid.empty()) {
    sentences.push_back(fmt("The model cannot say, and left out: {}. A lexicon can respell them.", listed(unsaid)));
  }
  for (const auto& [line, ending] : cut_off) {
    sentences.push_back(fmt("The model did not stop, and was cut off when {}, in: {}", describe(ending), line));
  }
  if (!ignored.empty())
    sentences.push_back(fmt("These SSML elements were ignored, and their words read as usual: {}.", join(ignored)));
  return sentences;
}

Script SynthesisPipeline::script_for(std::string_view text, const SpeakOptions& options) const {
  SynthesizerLimits limits = synthesizer_->limits();
  if (limits.language.empty()) limits.language = synthesizer_->language_for(options.synthesis);
  return make_script(text, limits, options.lexicon, options.seed);
}

SpeakReport SynthesisPipeline::perform(const Script& whole, const SpeakOptions& options, const ByteSink& sink,
                                       SpeechJournal* journal, Monitor& monitor) const {
  const std::string settings = journal != nullptr ? settings_key(identity_, options.synthesis) : "";
  const std::string settings_v1 = journal != nullptr ? settings_key_v1(identity_v1_, options.synthesis) : "";
  const auto key = [](std::string_view start, const Utterance& each) {
    return fmt("{}{} {}", start, each.seed, each.text);
  };
  const std::vector<ScriptLine>& script = whole.lines;
  Assembly assembly(whole, options, synthesizer_->sample_rate(), sink);
  if (options.before_audio) {
    std::string words;
    for (const ScriptLine& line : script) words.append(line.utterance.text).append(" ");
    assembly.add_unsaid(synthesizer_->unsayable(words, options.synthesis, monitor));
  }
  size_t done = 0;
  // Progress counts the text, since a sentence's time follows its length.
  double all_bytes = 0;
  double done_bytes = 0;
  for (const ScriptLine& line : script) all_bytes += static_cast<double>(line.utterance.text.size());
  const auto report_progress = [&] { monitor.progress(kSpeakingTask, done_bytes, all_bytes, Monitor::Unit::bytes); };
  const auto add = [&](const Speech& speech) {
    done_bytes += static_cast<double>(script[done].utterance.text.size());
    assembly.add(script[done++], speech);
  };

  while (journal != nullptr && done < script.size()) {
    monitor.throw_if_cancelled();
    std::optional<Speech> speech = journal->replay(key(settings, script[done].utterance));
    if (!speech) speech = journal->replay(key(settings_v1, script[done].utterance));
    if (!speech) break;
    add(*speech);
  }
  if (done > 0) monitor.note(fmt("Resuming after {} of {} sentences.", done, script.size()));
  report_progress();

  std::vector<Utterance> utterances;
  utterances.reserve(script.size());
  for (const ScriptLine& line : script) utterances.push_back(line.utterance);
  SpeechListener listener;
  listener.finish = [&](const Speech& speech) {
    if (journal != nullptr && !options.synthesis.spectrogram) journal->add(key(settings, utterances.at(done)), speech);
    add(speech);
    report_progress();
  };
  if (!sink.overwrite)
    listener.stream = [&](std::span<const float> samples) { assembly.stream(script[done], samples); };
  if (done < script.size()) synthesizer_->perform(utterances, done, options.synthesis, listener, monitor);
  if (journal != nullptr && assembly.is_empty()) journal->remove();
  assembly.finish();
  return assembly.report;
}

SpeakReport SynthesisPipeline::speak(std::string_view text, const SpeakOptions& options, const ByteSink& sink,
                                     Monitor& monitor) const {
  check(options);
  return perform(script_for(text, options), options, sink, nullptr, monitor);
}

bool SynthesisPipeline::is_done(const fs::path& file, const Script& script, const SpeakOptions& options,
                                Monitor& monitor) const {
  const OutputState state = OutputRecord::of_this_process().examine(
      file, recipe_of(settings_key(identity_, options.synthesis), script, options), monitor, [&] {
        return find_version1_speech(file, recipe_of(settings_key_v1(identity_v1_, options.synthesis), script, options));
      });
  if (state == OutputState::foreign || state == OutputState::edited_outdated) fail_to_replace(file, state);
  if (state == OutputState::edited) note_edit(file, monitor);
  return state == OutputState::finished || state == OutputState::edited;
}

SpeakReport SynthesisPipeline::speak(std::string_view text, const SpeakOptions& options, const SpeechFile& file,
                                     Monitor& monitor) const {
  check(options);
  require(!fs::is_directory(file.path), "cannot write {}: it is a folder", file.path);
  if (fs::is_other(file.path)) {
    OutputFile device(file.path);
    return speak(text, options, ByteSink{.append = [&](std::string_view bytes) { device.write(bytes); }}, monitor);
  }
  const Script script = script_for(text, options);
  if (file.skip_if_done && !file.overwrite && is_done(file.path, script, options, monitor)) return {.skipped = true};
  const std::string recipe =
      file.skip_if_done ? recipe_of(settings_key(identity_, options.synthesis), script, options) : "";

  // The name is the same in every run, so that what a killed one left is used or replaced.
  const fs::path target = fs::weakly_canonical(fs::absolute(file.path));
  SpeechJournal journal(fmt("{}/.voxport-{}.resume", target.parent_path(), short_hash(target.filename().string())),
                        monitor);
  StagedFile staged(file.path);
  const ByteSink sink{
      .append = [&](std::string_view bytes) { staged.output().write(bytes); },
      .overwrite = [&](uint64_t offset, std::string_view bytes) { staged.output().overwrite(offset, bytes); }};
  SpeakReport report = perform(script, options, sink, &journal, monitor);
  file.skip_if_done ? OutputRecord::of_this_process().commit(staged, file.path, recipe, file.overwrite, monitor)
                    : staged.commit();
  journal.remove();
  return report;
}

}  // namespace voxport
