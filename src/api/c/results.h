// What the library gives to a C caller, and the memory behind it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/live/events.h"
#include "pipeline/speak/synthesis_pipeline.h"
#include "pipeline/transcribe/transcript.h"
#include "voxport/voxport.h"

namespace voxport::c {

// Makes the C forms of values, which last as long as it does.
class Results {
 public:
  char* text(std::string value) { return keep(std::move(value))->data(); }
  char** list(const std::vector<std::string>& values);
  voxport_segment* segment(const Segment& value);
  voxport_transcript* transcript(const Transcript& value);
  voxport_live_event** events(const std::vector<LiveEvent>& values);
  voxport_speech* speech(std::string bytes, const SpeakReport& report);

  // Keeps all that it has made until voxport_free is given `root`.
  template <class T>
  T* hand_over(T* root) {
    keep_until_freed(static_cast<const void*>(root));
    return root;
  }

 private:
  template <class T>
  T* keep(T value) {
    const auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  void keep_until_freed(const void* root);

  std::vector<std::shared_ptr<void>> kept_;
};

// Does nothing if `result` is null.
void hand_over_text(std::string text, char** result);

}  // namespace voxport::c
