// Something to transcribe, which is not opened before its turn.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "audio/source.h"

namespace voxport {

struct Recording {
  static Recording from_file(const fs::path& file, const AudioRange& range = {}, const AudioOptions& options = {});
  // An open file or pipe, which must outlive the recording. Errors know it only by `name`.
  static Recording from_descriptor(const std::string& name, const Descriptor& input, const AudioOptions& options = {},
                                   const AudioRange& range = {});
  // See open_microphone.
  static Recording from_microphone(const std::string& device);
  // These two point at memory that must outlive the recording: a file's content, and samples as open_audio takes them.
  static Recording from_bytes(const std::string& name, std::string_view bytes, const AudioRange& range = {},
                              const AudioOptions& options = {});
  static Recording from_samples(const std::string& name, std::span<const float> samples, int rate,
                                const AudioRange& range = {}, const AudioOptions& options = {});

  std::string name;
  // Called on another thread when its turn comes, for a source at kRecognizerSampleRate.
  std::function<std::unique_ptr<AudioSource>(Monitor&)> open;
  // If the options name no language: chooses among tracks, and is told to a model that knows it.
  std::string language_hint;
  // 0 if unknown. Tells how much of the work is left.
  uint64_t bytes = 0;
};

}  // namespace voxport
