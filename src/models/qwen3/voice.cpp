#include "models/qwen3/voice.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "audio/source.h"
#include "base/bytes.h"
#include "base/files/text_file.h"

namespace voxport::qwen3 {
namespace {

constexpr std::string_view kFormat = "voxport-qwen3-tts-voice";
constexpr int64_t kFormatVersion = 1;

// The makers clone from three seconds. Every utterance reads the whole of a recording that comes with its text.
constexpr size_t kShortestSeconds = 1;
constexpr size_t kLongestSeconds = 60;
constexpr size_t kMostVoiceFrames = 13 * kLongestSeconds;
constexpr size_t kMostFileBytes = 4'000'000;

std::vector<int64_t> read_frames(const Config& frames, const Settings& c) {
  std::vector<int64_t> codes;
  const auto is_audio = [&](int64_t code) { return code >= 0 && code < c.predictor.vocabulary; };
  for (const Config& frame : frames.items()) {
    const std::vector<int64_t> own = frame.integers();
    require(std::ssize(own) == c.groups && std::ranges::all_of(own, is_audio), "{} must be {} codes below {}",
            frame.where(), c.groups, c.predictor.vocabulary);
    codes.insert(codes.end(), own.begin(), own.end());
  }
  require(codes.size() <= kMostVoiceFrames * c.groups, "it has more than {} frames", kMostVoiceFrames);
  return codes;
}

Config read_voice_file(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  require(bytes.size() <= kMostFileBytes, "a saved voice has at most {}", format_bytes(kMostFileBytes));
  return Config::parse_json(bytes.view(), file.filename().string());
}

Voice parse_voice(const Config& saved, const Settings& c) {
  require(saved["format"].is_text() && saved["format"].text() == kFormat,
          "it is neither a recording nor a saved voice");
  require(saved["format_version"].integer() == kFormatVersion,
          "it is of version {}, and this voxport reads version {}; use a later voxport, or clone the voice again",
          saved["format_version"].integer(), kFormatVersion);
  Voice voice{.text = saved["text"].text()};
  for (const Config& number : saved["speaker_embedding"].items()) {
    require(std::fabs(number.number()) < 1e6, "{} is out of range", number.where());
    voice.speaker_embedding.push_back(static_cast<float>(number.number()));
  }
  require(saved["model"].text() == c.name() && std::ssize(voice.speaker_embedding) == c.talker.width,
          "it was saved from a {:.40} model, with {} numbers for a speaker, and this is a {} with {}; a voice fits one "
          "size, so clone it again from its recording",
          saved["model"].text(), voice.speaker_embedding.size(), c.name(), c.talker.width);
  voice.codes = read_frames(saved["codes"], c);
  require(voice.text.empty() == voice.codes.empty() && to_code_points(voice.text).size() <= kMaxPromptCharacters,
          "it must have both text and codes or neither, and at most {} characters", kMaxPromptCharacters);
  return voice;
}

}  // namespace

bool is_saved_voice(const fs::path& file) {
  // No audio format starts with a brace, whatever byte order mark and spaces come first.
  const Bytes bytes = Bytes::map(file);
  const size_t start =
      bytes.view().substr(0, 64).find_first_not_of(std::string_view("\xEF\xBB\xBF\xFE\xFF \t\r\n\0", 10));
  return start != std::string_view::npos && bytes.view()[start] == '{';
}

std::string to_saved_voice(const Voice& voice, const Settings& c) {
  std::vector<std::string> frames;
  for (size_t start = 0; start < voice.codes.size(); start += c.groups)
    frames.push_back(fmt("\n    [{}]", join(std::span(voice.codes).subspan(start, c.groups))));
  const auto quoted = [](const std::string& text) { return nlohmann::json(repair_utf8(text)).dump(); };
  return fmt(R"({{
  "format": "{}",
  "format_version": {},
  "model": {},
  "speaker_embedding": [{}],
  "text": {},
  "codes": [{}]
}}
)",
             kFormat, kFormatVersion, quoted(c.name()), join(voice.speaker_embedding), quoted(voice.text),
             join(frames, ","));
}

bool is_saved_voice_for(const fs::path& file, const Settings& c) {
  if (!is_saved_voice(file)) return false;
  const Config model = read_voice_file(file)["model"];
  return model.is_text() && model.text() == c.name();
}

Voice read_saved_voice(const fs::path& file, const Settings& c) { return parse_voice(read_voice_file(file), c); }

std::vector<float> read_reference(const fs::path& file, int rate, bool whole, Monitor& monitor) {
  const size_t longest = kLongestSeconds * rate;
  std::vector<float> samples;
  const std::unique_ptr<AudioSource> source = open_audio(file, rate, monitor);
  for (auto more = source->read(); !more.empty() && samples.size() <= longest; more = source->read())
    samples.insert(samples.end(), more.begin(), more.end());
  if (samples.size() > longest) {
    require(!whole, "with its text, a recording may last {} s at most; 5 to 15 s are enough", kLongestSeconds);
    monitor.note(fmt("Taking the voice from the first {} s of {}.", kLongestSeconds, file));
    samples.resize(longest);
  }
  require(samples.size() >= kShortestSeconds * rate,
          "it lasts {:.2f} s, and a voice needs {} s at least; 5 to 15 s are best",
          static_cast<double>(samples.size()) / rate, kShortestSeconds);

  // A click is not a voice.
  const size_t tenth = rate / 10;
  int loud = 0;
  for (size_t start = 0; start + tenth <= samples.size(); start += tenth)
    loud += loudness(std::span(samples).subspan(start, tenth)) >= kSilence ? 1 : 0;
  require(loud >= 3, "it is silent, or below -50 dB nearly throughout; record the voice again, or make it louder");
  return samples;
}

float loudness(std::span<const float> samples) {
  double sum = 0;
  double squares = 0;
  for (const double sample : samples) {
    sum += sample;
    squares += sample * sample;
  }
  const auto count = static_cast<double>(samples.size());
  return static_cast<float>(std::sqrt(std::max(0.0, squares - (sum * sum / count)) / count));
}

}  // namespace voxport::qwen3
