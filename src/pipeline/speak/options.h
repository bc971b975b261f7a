// What a caller asks of speaking, and what it is told afterwards.
#pragma once

#include "audio/encode/encoder.h"
#include "models/options.h"
#include "text/spoken/lexicon.h"

namespace voxport {

struct SpeakReport {
  bool skipped = false;
  std::u32string unsaid;                                // Each character once.
  std::vector<std::pair<std::string, Ending>> cut_off;  // The lines that the model did not finish.
  std::vector<std::string> ignored;                     // The SSML elements that had no effect.

  // Warnings about the last three, a sentence each.
  std::vector<std::string> warnings() const;
};

// As in "⌘ (U+2318), 你 (U+4F60)"; only the first few.
std::string list_characters(std::u32string_view characters);

struct SpeakOptions {
  SynthesisOptions synthesis;
  // Not used for a spectrogram, which is a NumPy file of [frames, bins] without the pauses.
  AudioFormat format = AudioFormat::wav;
  bool is_audiobook = false;  // Then the format is AAC, in an M4B file.
  std::optional<double> loudness;
  std::optional<int> bitrate;  // In kbit/s.
  // A file, or the name of a format for a file beside the audio's.
  std::string subtitles;
  uint64_t seed = 0;
  fs::path lexicon_file;
  Lexicon lexicon;  // What that file holds.
  // For a caller that cannot warn once the audio has begun. It is told what is known by then, which includes the
  // characters that the model will leave out of the whole text.
  std::function<void(const SpeakReport&)> before_audio;
};

const OptionTable<SpeakOptions>& speak_options();
// An audio format, "raw" for pcm, "m4b", or "npy" for the spectrogram, in any letter case. Anything else is a usage
// error.
void set_speech_format(SpeakOptions& options, std::string_view name);
std::string_view speech_format_name(const SpeakOptions& options);
// Empty if none are asked for. `audio` is empty if that goes to no file.
fs::path subtitles_file(const SpeakOptions& options, const fs::path& audio);
// Whether each audio file gets its own.
bool has_subtitles_beside(const SpeakOptions& options);
// The files that the options name, which no output may replace.
std::vector<fs::path> files_named_by(const SpeakOptions& options);

}  // namespace voxport
