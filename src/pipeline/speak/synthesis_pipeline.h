// Text of any length in, audio out as it is made: cuts the text, feeds a synthesizer in batches, and encodes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "audio/encode/encoder.h"
#include "models/options.h"
#include "pipeline/speak/script.h"

namespace voxport {

class SpeechJournal;

// Its progress counts bytes of text.
constexpr std::string_view kSpeakingTask = "speaking";

struct SpeakReport;

struct SpeakOptions {
  SynthesisOptions synthesis;
  // Not used for a spectrogram, which is a NumPy file of [frames, bins] without the pauses.
  AudioFormat format = AudioFormat::wav;
  uint64_t seed = 0;
  fs::path lexicon_file;
  Lexicon lexicon;  // What that file holds.
  // For a caller that cannot warn once the audio has begun. It is told what is known by then, which includes the
  // characters that the model will leave out of the whole text.
  std::function<void(const SpeakReport&)> before_audio;
};

const OptionTable<SpeakOptions>& speak_options();
// An audio format, "raw" for pcm, or "npy" for the spectrogram, in any letter case. Anything else is a usage error.
void set_speech_format(SpeakOptions& options, std::string_view name);
std::string_view speech_format_name(const SpeakOptions& options);
// The files that the options name, which no output may replace.
std::vector<fs::path> files_named_by(const SpeakOptions& options);

struct SpeechFile {
  fs::path path;
  // Go by the OutputRecord: leave the file alone if it was made from the same text and options, and fail if it is
  // foreign, or an edit of other audio. Without this, the file is replaced.
  bool skip_if_done = false;
  bool overwrite = false;  // With that: replace it anyway, and record it.
};

struct SpeakReport {
  bool skipped = false;
  std::u32string unsaid;                                // Each character once.
  std::vector<std::pair<std::string, Ending>> cut_off;  // The lines that the model did not finish.
  std::vector<std::string> ignored;                     // The SSML elements that had no effect.

  // Warnings about the last three, a sentence each.
  std::vector<std::string> warnings() const;
};

// Several threads may use one at once.
class SynthesisPipeline {
 public:
  // `synthesizer` must outlive it. `identity` differs between any two models, so that neither resumes the other's work.
  // `identity_v1` is what records of version 1 have in its place.
  SynthesisPipeline(const Synthesizer& synthesizer, std::string identity, std::string identity_v1 = {})
      : synthesizer_(&synthesizer), identity_(std::move(identity)), identity_v1_(std::move(identity_v1)) {}

  // Throws for options that make no sense, or that the model cannot honour.
  void check(const SpeakOptions& options) const { check_options(*synthesizer_, options.synthesis); }

  // A sink that cannot overwrite is taken for a stream, which gets the audio as early as the model allows. Both throw
  // NothingToSay if nothing could be said.
  SpeakReport speak(std::string_view text, const SpeakOptions& options, const ByteSink& sink, Monitor& monitor) const;
  // The file appears when it is whole. After a run that failed or was killed, the same call goes on from there.
  SpeakReport speak(std::string_view text, const SpeakOptions& options, const SpeechFile& file, Monitor& monitor) const;

 private:
  // Throws if a file is in the way.
  bool is_done(const fs::path& file, const Script& script, const SpeakOptions& options, Monitor& monitor) const;
  Script script_for(std::string_view text, const SpeakOptions& options) const;
  SpeakReport perform(const Script& whole, const SpeakOptions& options, const ByteSink& sink, SpeechJournal* journal,
                      Monitor& monitor) const;

  const Synthesizer* synthesizer_;
  std::string identity_;
  std::string identity_v1_;
};

}  // namespace voxport
