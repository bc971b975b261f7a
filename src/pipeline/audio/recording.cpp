#include "pipeline/audio/recording.h"

#include "audio/microphone.h"
#include "base/os/descriptor.h"
#include "models/tasks/recognizer.h"

namespace voxport {

Recording Recording::from_file(const fs::path& file, const AudioRange& range, const AudioOptions& options) {
  std::error_code unknown;
  const uintmax_t bytes = fs::file_size(file, unknown);
  return {.name = file.string(),
          .open = [=](Monitor& monitor) { return open_audio(file, kRecognizerSampleRate, monitor, range, options); },
          .bytes = unknown || range.duration ? 0 : bytes};
}

Recording Recording::from_descriptor(const std::string& name, const Descriptor& input, const AudioOptions& options,
                                     const AudioRange& range) {
  const auto open = [=, &input](Monitor& monitor) {
    return open_audio(input, name, kRecognizerSampleRate, monitor, range, options);
  };
  return {.name = name, .open = open};
}

Recording Recording::from_microphone(const std::string& device) {
  return {.name = "the microphone",
          .open = [=](Monitor& monitor) { return open_microphone(device, kRecognizerSampleRate, monitor); }};
}

Recording Recording::from_bytes(const std::string& name, std::string_view bytes, const AudioRange& range,
                                const AudioOptions& options) {
  const auto open = [=](Monitor& monitor) {
    return open_audio(Descriptor::holding(bytes), name, kRecognizerSampleRate, monitor, range, options);
  };
  return {.name = name, .open = open, .bytes = bytes.size()};
}

Recording Recording::from_samples(const std::string& name, std::span<const float> samples, int rate,
                                  const AudioRange& range, const AudioOptions& options) {
  const auto open = [=](Monitor& monitor) {
    return open_audio(samples, rate, kRecognizerSampleRate, monitor, range, options, name);
  };
  return {.name = name, .open = open, .bytes = samples.size_bytes()};
}

}  // namespace voxport
