// Text of any length in, audio out as it is made: cuts the text, feeds a synthesizer in batches, and encodes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/speak/assembly.h"

namespace voxport {

class SpeechJournal;

// Its progress counts bytes of text.
constexpr std::string_view kSpeakingTask = "speaking";

struct SpeechFile {
  fs::path path;
  // Go by the OutputRecord: leave the file alone if it was made from the same text and options, and fail if it is
  // foreign, or an edit of other audio. Without this, the file is replaced.
  bool skip_if_done = false;
  bool overwrite = false;  // With that: replace it anyway, and record it.
};

// Several threads may use one at once.
class SynthesisPipeline {
 public:
  // `synthesizer` must outlive it. `identity` differs between any two models, so that neither resumes the other's work.
  // `identity_v1` is what records of version 1 have in its place.
  SynthesisPipeline(const Synthesizer& synthesizer, std::string identity, std::string identity_v1 = {})
      : synthesizer_(&synthesizer), identity_(std::move(identity)), identity_v1_(std::move(identity_v1)) {}

  // Throws for options that make no sense, or that the model cannot honour.
  void check(const SpeakOptions& options) const;

  // A sink that cannot overwrite is taken for a stream, which gets the audio as early as the model allows. Both throw
  // NothingToSay if nothing could be said.
  SpeakReport speak(const Manuscript& text, const SpeakOptions& options, const ByteSink& sink, Monitor& monitor) const;
  // The file appears when it is whole. After a run that failed or was killed, the same call goes on from there.
  SpeakReport speak(const Manuscript& text, const SpeakOptions& options, const SpeechFile& file,
                    Monitor& monitor) const;

 private:
  // Throws if a file is in the way.
  bool is_done(const fs::path& file, const Script& script, const SpeakOptions& options, Monitor& monitor) const;
  Script script_for(const Manuscript& text, const SpeakOptions& options, Monitor& monitor) const;
  void perform(const Script& whole, const SpeakOptions& options, Assembly& assembly, SpeechJournal* journal,
               Monitor& monitor) const;

  const Synthesizer* synthesizer_;
  std::string identity_;
  std::string identity_v1_;
};

}  // namespace voxport
