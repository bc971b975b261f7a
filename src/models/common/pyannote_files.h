// A model as pyannote.audio saves it: a Lightning checkpoint that names its class and has its settings inside.
#pragma once

#include "checkpoint/checkpoint.h"

namespace voxport {

inline bool has_pyannote_class(const Checkpoint& checkpoint, std::string_view name) {
  const Config stated = checkpoint.inner_settings()["pyannote.audio"]["architecture"]["class"];
  return stated.is_text() && stated.text() == name;
}

// Refuses a model that is not for mono audio at 16 kHz.
inline Config pyannote_settings(const Checkpoint& checkpoint) {
  Config settings = checkpoint.inner_settings()["hyper_parameters"];
  settings["sample_rate"].expect({"16000"});
  settings["num_channels"].expect({"1"});
  return settings;
}

}  // namespace voxport
