#include "convert/tasks/samples.h"

#include <algorithm>
#include <numeric>

#include "audio/sample.h"
#include "audio/source.h"
#include "base/files/text_file.h"
#include "models/tasks/recognizer.h"
#include "pipeline/jobs/input_files.h"

namespace voxport {
namespace {

constexpr size_t kSecond = kRecognizerSampleRate;
constexpr double kMostVerifiedSeconds = 1800;
constexpr double kMostCalibrationSeconds = 600;
constexpr size_t kMostCalibrationTexts = 20;

std::vector<fs::path> files_among(const std::vector<fs::path>& paths, const InputKind& kind) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (fs::is_directory(path)) {
      const auto inside = with_context(fmt("cannot read {}", path), [&] { return files_below(path, kind); });
      files.insert(files.end(), inside.begin(), inside.end());
    } else {
      files.push_back(path);
    }
  }
  return files;
}

// Up to 30 s, which every family takes at once; of a longer stretch, up to its quietest tenth of a second after 20 s.
size_t first_clip_size(std::span<const float> samples) {
  constexpr size_t kStep = kSecond / 10;
  if (samples.size() <= 30 * kSecond) return samples.size();
  std::vector<float> energies;
  for (size_t start = 20 * kSecond; start < 29 * kSecond; start += kStep) {
    const std::span<const float> part = samples.subspan(start, kStep);
    energies.push_back(std::inner_product(part.begin(), part.end(), part.begin(), 0.0F));
  }
  return (20 * kSecond) + ((std::ranges::min_element(energies) - energies.begin()) * kStep) + (kStep / 2);
}

std::vector<float> read_up_to(const fs::path& file, size_t count, Monitor& monitor) {
  const std::unique_ptr<AudioSource> source = open_audio(file, kRecognizerSampleRate, monitor);
  std::vector<float> samples;
  for (std::span<const float> more; samples.size() < count && !(more = source->read()).empty();) {
    monitor.throw_if_cancelled();
    samples.insert(samples.end(), more.begin(), more.end());
  }
  require(!samples.empty(), "{} holds no sound", file);
  samples.resize(std::min(samples.size(), count));
  return samples;
}

std::vector<Sample> built_in_speech(const fs::path& scratch) {
  const std::vector<float> whole = read_audio(write_built_in_recording(scratch), kRecognizerSampleRate);
  // Lengths that no stride divides.
  const auto first = [&](size_t count) { return std::vector(whole.begin(), whole.begin() + static_cast<int>(count)); };
  const auto scaled = [&](float gain) {
    std::vector<float> samples = whole;
    for (float& sample : samples) sample *= gain;
    return samples;
  };
  std::vector<float> longer;
  for (const float gain : {1.0F, 0.3F, 0.6F}) std::ranges::copy(scaled(gain), std::back_inserter(longer));
  return {{"the sample", {whole}},
          {"its first second", {first(kSecond + 1)}},
          {"three times over", {longer}},
          {"25 dB quieter", {scaled(0.056F)}},
          {"padded in a batch", {whole, first((5 * kSecond / 2) + 7)}}};
}

Sample sample_of_text(std::string_view text) {
  const std::string line = repair_utf8(replace_all(replace_all(trim(text), "\r", ""), "\n", " "));
  if (line.empty()) fail_usage("the text is empty");
  return {.name = line, .texts = {line}};
}

std::vector<Sample> built_in_texts(const fs::path& /*scratch*/) {
  return {sample_of_text("Hello, this is a test."),
          sample_of_text("Would the quick brown fox jump over a lazy dog?"),
          {.name = "padded in a batch", .texts = {"The sky is blue today.", "Yes."}}};
}

// A note says so if there was more than `seconds`.
std::vector<Sample> read_speech(const std::vector<fs::path>& paths, double seconds, Monitor& monitor) {
  std::vector<Sample> samples;
  auto room = static_cast<size_t>(seconds * kSecond);
  for (const fs::path& file : files_among(paths, kRecordings)) {
    const std::vector<float> audio = read_up_to(file, room, monitor);
    for (std::span<const float> rest = audio; !rest.empty();) {
      const std::span<const float> clip = rest.first(first_clip_size(rest));
      const size_t start = (audio.size() - rest.size()) / kSecond;
      const std::string name = file.filename().string() + (start == 0 ? "" : fmt(" from {} s", start));
      samples.push_back({name, {std::vector(clip.begin(), clip.end())}});
      rest = rest.subspan(clip.size());
    }
    room -= audio.size();
    if (room < kSecond) {
      monitor.note(fmt("Taking the first {} minutes of the audio, which end in {}.", seconds / 60, file.filename()));
      break;
    }
  }
  return samples;
}

std::vector<Sample> texts_for_calibrating(const std::vector<fs::path>& paths, Monitor& monitor) {
  std::vector<Sample> samples;
  for (const fs::path& file : files_among(paths, {.extensions = ".txt", .name = ".txt file"})) {
    const std::string text = with_context("a model that speaks takes text files", [&] { return read_text(file); });
    require(!trim(text).empty(), "{} holds no text", file);
    for (const std::string_view line : split(text, '\n')) {
      if (trim(line).empty()) continue;
      if (samples.size() == kMostCalibrationTexts) {
        monitor.note(fmt("Taking the first {} lines of the text.", kMostCalibrationTexts));
        return samples;
      }
      samples.push_back(sample_of_text(line));
    }
  }
  return samples;
}

std::vector<Sample> speech_for_verifying(std::string_view family, const std::vector<fs::path>& audio,
                                         const std::vector<std::string>& texts, Monitor& monitor) {
  if (!texts.empty()) fail_usage("{} takes no `texts`; give `audio`", family);
  return read_speech(audio, kMostVerifiedSeconds, monitor);
}

std::vector<Sample> texts_for_verifying(std::string_view family, const std::vector<fs::path>& audio,
                                        const std::vector<std::string>& texts, Monitor& /*monitor*/) {
  if (!audio.empty()) fail_usage("{} takes no `audio`; give `texts`", family);
  std::vector<Sample> samples(texts.size());
  std::ranges::transform(texts, samples.begin(), sample_of_text);
  return samples;
}

std::vector<Sample> speech_for_calibrating(const std::vector<fs::path>& paths, Monitor& monitor) {
  std::vector<Sample> samples = read_speech(paths, kMostCalibrationSeconds, monitor);
  // The first is run once for each layer, so it should be neither long nor trivial.
  const auto off_six_seconds = [](const Sample& each) {
    return std::abs(std::ssize(each.clips[0]) - (6 * kRecognizerSampleRate));
  };
  std::iter_swap(samples.begin(), std::ranges::min_element(samples, {}, off_six_seconds));
  return samples;
}

}  // namespace

const SampleKind kSpeechSamples = {built_in_speech, speech_for_verifying, speech_for_calibrating};
const SampleKind kTextSamples = {built_in_texts, texts_for_verifying, texts_for_calibrating};

}  // namespace voxport
