#include "pipeline/speakers/options.h"

#include "base/utf8.h"
#include "text/lists/typed_lines.h"

namespace voxport {
namespace {

constexpr size_t kMostNameCharacters = 100;

void add_known_speaker(SpeakerOptions& options, std::string_view text) {
  const size_t sign = text.find('=');
  if (sign == text.npos || sign + 1 == text.size())
    fail_option("known_speaker", "`known_speaker` takes NAME=FILE, not '{:.60}'", text);
  options.known.push_back({std::string(trim(as_seen(text.substr(0, sign)))), text.substr(sign + 1)});
}

OptionValues known_speaker_texts(const SpeakerOptions& options) {
  OptionValues texts;
  for (const KnownSpeaker& speaker : options.known) texts.push_back(fmt("{}={}", speaker.name, speaker.file));
  return texts;
}

}  // namespace

void SpeakerOptions::check() const {
  if (count > 0 && (least > count || (most > 0 && most < count)))
    fail_option("num_speakers", "`num_speakers` is outside `min_speakers` to `max_speakers`; leave those out");
  if (most > 0 && least > most) fail_option("min_speakers", "`min_speakers` is above `max_speakers`");
  if (known.size() > kMostSpeakersAskedFor)
    fail_option("known_speaker", "`known_speaker` takes at most {} recordings", kMostSpeakersAskedFor);
  for (const KnownSpeaker& speaker : known) {
    if (speaker.name.empty() || to_code_points(speaker.name).size() > kMostNameCharacters)
      fail_option("known_speaker", "a known speaker's name has 1 to {} characters", kMostNameCharacters);
  }
}

const OptionTable<SpeakerOptions>& speaker_options() {
  using Options = SpeakerOptions;
  const auto number = [](const char* name, int Options::* field, const char* help) {
    return option(name, field, help).range(1, kMostSpeakersAskedFor).by_default("as many as are found");
  };
  static const auto table =
      OptionTable<Options>{
          option("diarize", &Options::diarize, "Say who speaks"),
          number("num_speakers", &Options::count, "How many people speak"),
          number("min_speakers", &Options::least, "The fewest that there may be"),
          number("max_speakers", &Options::most, "The most that there may be"),
          option<Options>("known_speaker", "Give a name to the voice in that recording", add_known_speaker,
                          known_speaker_texts)
              .list()
              .named_file(),
          // A resume key has its fingerprint instead.
          option("diarization_model", &Options::model, "A short name, a hub id or a folder")
              .placeholder("MODEL")
              .by_default("community-1")
              .file()
              .same_result(),
      }
          .heading("Speakers");
  return table;
}

}  // namespace voxport
