#include "pipeline/recording.h"

#include "models/recognizer.h"

namespace voxport {

Recording Recording::from_file(const fs::path& file, const AudioRange& range, const AudioOptions& options) {
  std::error_code unknown;
  const uintmax_t bytes = fs::file_size(file, unknown);
  return {.name = file.string(),
          .open = [=](Monitor& monitor) { return open_audio(file, kRecognizerSampleRate, monitor, range, options); },
          .labels_channels = options.channel == kEachChannel,
          .bytes = unknown || range.duration ? 0 : bytes};
}

Recording Recording::from_descriptor(const std::string& name, const Descriptor& input, const AudioOptions& options) {
  const auto open = [name, &input, options](Monitor& monitor) {
    return open_audio(input, name, kRecognizerSampleRate, monitor, {}, options);
  };
  return {.name = name, .open = open, .labels_channels = options.channel == kEachChannel};
}

Recording Recording::from_samples(std::string name, std::span<const float> samples, int rate) {
  return {.name = std::move(name),
          .open = [=](Monitor& monitor) { return open_audio(samples, rate, kRecognizerSampleRate, monitor); },
          .bytes = samples.size_bytes()};
}

}  // namespace voxport
