#include "pipeline/speak/synthesis_pipeline.h"

#include <algorithm>

#include "base/hash.h"
#include "base/os/system.h"
#include "pipeline/jobs/output_record.h"
#include "pipeline/speak/speech_journal.h"
#include "text/unicode/language.h"

namespace voxport {
namespace {

std::string short_hash(std::string_view text) { return Hasher().add(text).finish().substr(0, 16); }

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
  if (options.loudness || options.bitrate)
    recipe.add(fmt(" {} {}", options.loudness.value_or(0), options.bitrate.value_or(0)));
  if (options.is_audiobook) {
    recipe.add(fmt("m4b {}\n{}\n", script.book.title, script.book.author)).add(script.book.cover);
    for (const ScriptLine& line : script.lines) recipe.add(line.chapter).add("\n");
  }
  return recipe.finish();
}

// Captions show the text as it is written, of which the audio's recipe knows only how it is said.
std::string recipe_of_subtitles(std::string_view audio_recipe, const Script& script) {
  Hasher recipe;
  recipe.add(audio_recipe);
  for (const ScriptLine& line : script.lines) recipe.add(line.written).add("\n");
  return recipe.finish();
}

// Throws if the file is in the way.
bool is_finished(const fs::path& file, std::string_view recipe, Monitor& monitor,
                 const OutputRecord::FindVersion1& find_version1 = {}) {
  const OutputState state = OutputRecord::of_this_process().examine(file, recipe, monitor, find_version1);
  if (state == OutputState::foreign || state == OutputState::edited_outdated) fail_to_replace(file, state);
  if (state == OutputState::edited) note_edit(file, monitor);
  return state == OutputState::finished || state == OutputState::edited;
}

// So that a file which cannot be written shows before the work, and not after it.
std::optional<StagedFile> stage_subtitles(const fs::path& file, const fs::path& audio) {
  if (file.empty()) return std::nullopt;
  require(!fs::is_directory(file), "cannot write {}: it is a folder", file);
  if (!audio.empty() && fs::weakly_canonical(fs::absolute(file)) == fs::weakly_canonical(fs::absolute(audio)))
    fail_option("subtitles", "`subtitles` names the file of the audio");
  return std::optional<StagedFile>(std::in_place, file);
}

}  // namespace

void SynthesisPipeline::check(const SpeakOptions& options) const {
  check_options(*synthesizer_, options.synthesis);
  if (options.synthesis.spectrogram && (options.loudness || options.bitrate || !options.subtitles.empty()))
    fail_option("format", "a spectrogram has no `loudness`, `bitrate` or `subtitles`");
  if (options.bitrate) check_bitrate(options.format, synthesizer_->sample_rate(), *options.bitrate);
}

Script SynthesisPipeline::script_for(const Manuscript& text, const SpeakOptions& options, Monitor& monitor) const {
  SynthesizerLimits limits = synthesizer_->limits();
  if (limits.language.empty()) limits.language = synthesizer_->language_for(options.synthesis);
  Script script = make_script(text, limits, options.lexicon, options.seed);
  const std::optional<std::string> written = language_code(script.book.language);
  const std::optional<std::string> spoken = language_code(limits.language);
  if (written && spoken && written != spoken)
    monitor.note(fmt("The book says that it is in {}, and this voice reads it as {}.", language_name(*written),
                     language_name(*spoken)));
  return script;
}

void SynthesisPipeline::perform(const Script& whole, const SpeakOptions& options, Assembly& assembly,
                                SpeechJournal* journal, Monitor& monitor) const {
  const std::string_view timed = options.synthesis.word_times ? "with the words' times\n" : "";
  const std::string settings = journal != nullptr ? settings_key(identity_, options.synthesis).append(timed) : "";
  const std::string settings_v1 =
      journal != nullptr ? settings_key_v1(identity_v1_, options.synthesis).append(timed) : "";
  const auto key = [](std::string_view start, const Utterance& each) {
    return fmt("{}{} {}", start, each.seed, each.text);
  };
  const std::vector<ScriptLine>& script = whole.lines;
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
  if (assembly.is_streaming())
    listener.stream = [&](std::span<const float> samples) { assembly.stream(script[done], samples); };
  if (done < script.size()) synthesizer_->perform(utterances, done, options.synthesis, listener, monitor);
  if (journal != nullptr && assembly.is_empty()) journal->remove();
  assembly.finish();
}

SpeakReport SynthesisPipeline::speak(const Manuscript& text, const SpeakOptions& options, const ByteSink& sink,
                                     Monitor& monitor) const {
  check(options);
  const Script script = script_for(text, options, monitor);
  const fs::path captions = subtitles_file(options, {});
  std::optional<StagedFile> staged_captions = stage_subtitles(captions, {});
  const bool waits = options.is_audiobook || options.loudness;
  Assembly assembly(script, options, synthesizer_->sample_rate(), sink, waits ? voxport_cache_folder() : "", monitor);
  perform(script, options, assembly, nullptr, monitor);
  if (staged_captions) {
    staged_captions->output().write(assembly.subtitles(captions));
    staged_captions->commit();
  }
  return assembly.report;
}

bool SynthesisPipeline::is_done(const fs::path& file, const Script& script, const SpeakOptions& options,
                                Monitor& monitor) const {
  const std::string recipe = recipe_of(settings_key(identity_, options.synthesis), script, options);
  const bool has_audio = is_finished(file, recipe, monitor, [&] {
    return find_version1_speech(file, recipe_of(settings_key_v1(identity_v1_, options.synthesis), script, options));
  });
  const fs::path captions = subtitles_file(options, file);
  return (captions.empty() || is_finished(captions, recipe_of_subtitles(recipe, script), monitor)) && has_audio;
}

SpeakReport SynthesisPipeline::speak(const Manuscript& text, const SpeakOptions& options, const SpeechFile& file,
                                     Monitor& monitor) const {
  check(options);
  require(!fs::is_directory(file.path), "cannot write {}: it is a folder", file.path);
  if (fs::is_other(file.path)) {
    OutputFile device(file.path);
    return speak(text, options, ByteSink{.append = [&](std::string_view bytes) { device.write(bytes); }}, monitor);
  }
  const Script script = script_for(text, options, monitor);
  if (file.skip_if_done && !file.overwrite && is_done(file.path, script, options, monitor)) return {.skipped = true};
  const std::string recipe =
      file.skip_if_done ? recipe_of(settings_key(identity_, options.synthesis), script, options) : "";
  const fs::path captions = subtitles_file(options, file.path);
  // A file that the caller did not name in full is replaced only if it is ours.
  const bool records_captions = file.skip_if_done || has_subtitles_beside(options);
  if (!captions.empty() && records_captions && !file.skip_if_done && !file.overwrite)
    is_finished(captions, {}, monitor);

  // The name is the same in every run, so that what a killed one left is used or replaced.
  const fs::path target = fs::weakly_canonical(fs::absolute(file.path));
  SpeechJournal journal(fmt("{}/.voxport-{}.resume", target.parent_path(), short_hash(target.filename().string())),
                        monitor);
  StagedFile staged(file.path);
  std::optional<StagedFile> staged_captions = stage_subtitles(captions, file.path);
  const ByteSink sink{
      .append = [&](std::string_view bytes) { staged.output().write(bytes); },
      .overwrite = [&](uint64_t offset, std::string_view bytes) { staged.output().overwrite(offset, bytes); }};
  Assembly assembly(script, options, synthesizer_->sample_rate(), sink, target.parent_path(), monitor);
  perform(script, options, assembly, &journal, monitor);
  OutputRecord& record = OutputRecord::of_this_process();
  if (staged_captions) {
    staged_captions->output().write(assembly.subtitles(captions));
    records_captions
        ? record.commit(*staged_captions, captions, recipe_of_subtitles(recipe, script), file.overwrite, monitor)
        : staged_captions->commit();
  }
  file.skip_if_done ? record.commit(staged, file.path, recipe, file.overwrite, monitor) : staged.commit();
  journal.remove();
  return assembly.report;
}

}  // namespace voxport
