#include "models/options.h"

#include "decode/hotwords.h"
#include "models/registry.h"

namespace voxport {
namespace {

template <class Options>
OptionTable<Options> with_families(OptionTable<Options> table, const Task& task) {
  for (const Family& family : families()) {
    if (family.options != nullptr && family.loader.task() == task)
      table.include_by_name(&Options::family, *family.options);
  }
  return table;
}

// The model's own advice, or else `usual`, after a semicolon.
std::string advice_on(const Capabilities& model, std::string_view option, const std::string& usual) {
  const auto own = model.advice.find(option);
  const std::string& advice = own == model.advice.end() ? usual : own->second;
  return advice.empty() ? "" : "; " + advice;
}

template <class Options>
void refuse_what_it_lacks(const Capabilities& model, const OptionTable<Options>& table, const Options& options) {
  table.check(options);
  for (const auto& [name, values] : table.changed(options)) {
    const Option& option = *table.find(name);
    if (!option.is_ability || model.honours(name)) continue;
    fail_option(name, "{} cannot use `{}{}`{}", model.model, name, option.is_on_by_default() ? "=false" : "",
                advice_on(model, name, option.offered_by.empty() ? "leave it out" : "it is for " + option.offered_by));
  }
  if (!options.language.empty() && !model.knows(options.language)) {
    fail_option("language", "{} does not know the language '{}'; it has {}{}", model.model, options.language,
                join(model.languages), advice_on(model, "language", ""));
  }
}

// Empty if there is no choice.
std::string voices_to_choose(const SynthesisCapabilities& model) {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> choices;
  if (model.numbered_voices > 1) choices.push_back(fmt("a number from 0 to {}", model.numbered_voices - 1));
  for (const std::string& voice : std::span(model.voices).first(std::min(kMostShown, model.voices.size()))) {
    choices.push_back(voice);
  }
  if (model.voices.size() > kMostShown) choices.push_back(fmt("and {} more", model.voices.size() - kMostShown));
  return choices.empty() ? "" : "; choose from: " + join(choices);
}

}  // namespace

const OptionTable<RecognitionOptions>& recognition_options() {
  static const auto table = with_families(shared_recognition_options(), kRecognize);
  return table;
}

const OptionTable<SynthesisOptions>& synthesis_options() {
  static const auto table = with_families(shared_synthesis_options(), kSynthesize);
  return table;
}

void check_options(const RecognitionCapabilities& model, const RecognitionOptions& options) {
  refuse_what_it_lacks(model, recognition_options(), options);
  if (options.temperature > 0 && (options.beam_size > 1 || !options.hotwords.empty())) {
    fail_option("temperature",
                "a `temperature` above 0 samples one text, so it cannot go with `beam_size` or `hotwords`");
  }
  if (options.hotwords.size() > kMaxHotwords) {
    fail_option("hotwords", "there are {} hotwords, and the limit is {}", options.hotwords.size(), kMaxHotwords);
  }
  for (const std::string& hotword : options.hotwords) {
    const std::string problem = model.hotword_problem(hotword, options);
    if (!problem.empty()) fail_option("hotwords", "{}", problem);
  }
}

void check_options(const Synthesizer& model, const SynthesisOptions& options) {
  if (!options.voice.empty() && !options.voice_file.empty()) {
    fail_option("voice_file", "give either `voice` or `voice_file`, not both");
  }
  const SynthesisCapabilities can = model.capabilities();
  refuse_what_it_lacks(can, synthesis_options(), options);
  if (!options.voice.empty() && !can.blends_voices && !can.has_voice(options.voice)) {
    fail_option("voice", "{} has no voice '{}'{}{}", can.model, options.voice, voices_to_choose(can),
                advice_on(can, "voice", ""));
  }
  if (options.spectrogram && !can.makes_spectrograms) fail_option("format", "{} makes no spectrogram", can.model);
  model.check_values(options);
}

}  // namespace voxport
