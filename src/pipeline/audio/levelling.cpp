#include "pipeline/audio/levelling.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "pipeline/audio/speech_detector.h"

namespace voxport {
namespace {

constexpr int64_t kLevelFrameSamples = kSpeechFrameSamples;
// A soft stretch stays 15 dB under the clip's level, for 0.6 s of speech: longer than a breath or an unstressed word.
constexpr float kSoft = 0.18F;
constexpr int64_t kFewestSoftFrames = 19;
constexpr float kLargestGain = 30;
// The detector finds the start of a word late.
constexpr int64_t kLeadFrames = 6;

struct Frame {
  float rms;
  bool speech;
  float gain = 1;
};

std::vector<Frame> frames_of(std::span<const float> samples, std::span<const float> probabilities) {
  std::vector<Frame> frames;
  for (const float probability : probabilities) {
    const std::span<const float> frame = samples.first(std::min(kSpeechFrameSamples, samples.size()));
    float energy = 0;
    for (const float sample : frame) energy += sample * sample;
    frames.push_back({std::sqrt(energy / kLevelFrameSamples), probability >= kSpeechThreshold});
    samples = samples.subspan(frame.size());
  }
  return frames;
}

// That of the stressed syllables: a tenth of the speech is louder. 0 if there is too little speech to tell.
float level_of(std::span<const Frame> frames) {
  std::vector<float> levels;
  for (const Frame& frame : frames) {
    if (frame.speech) levels.push_back(frame.rms);
  }
  if (std::ssize(levels) < kFewestSoftFrames) return 0;
  const auto loud = levels.begin() + (std::ssize(levels) * 9 / 10);
  std::ranges::nth_element(levels, loud);
  return *loud;
}

// One gain for all its speech, so that the words keep their stresses; the pauses at its ends get none.
void raise(std::span<Frame> stretch, float level) {
  const float own_level = level_of(stretch);
  if (own_level == 0) return;
  const int64_t first = std::ranges::find_if(stretch, &Frame::speech) - stretch.begin();
  int64_t end = std::ssize(stretch);
  while (!stretch[end - 1].speech) --end;
  for (int64_t i = std::max<int64_t>(0, first - kLeadFrames); i < end; ++i)
    stretch[i].gain = std::min(level / std::max(own_level, stretch[i].rms), kLargestGain);
}

// A frame's gain moves between those at its two borders, each the lesser of its neighbours', so nothing clicks.
void apply_gains(std::span<const Frame> frames, std::span<float> samples) {
  const int64_t last = std::ssize(frames) - 1;
  for (int64_t i = 0; i <= last; ++i) {
    const float from = std::min(frames[std::max<int64_t>(i - 1, 0)].gain, frames[i].gain);
    const float to = std::min(frames[i].gain, frames[std::min(i + 1, last)].gain);
    const std::span<float> frame = samples.subspan(i * kLevelFrameSamples);
    for (int64_t j = 0; j < std::min<int64_t>(kLevelFrameSamples, std::ssize(frame)); ++j)
      frame[j] *= from + ((to - from) * static_cast<float>(j) / kLevelFrameSamples);
  }
}

}  // namespace

void raise_soft_speech(std::span<float> samples, std::span<const float> probabilities) {
  const size_t count = speech_frames_in(samples.size());
  require(probabilities.size() == count, "expected {} speech probabilities, found {}", count, probabilities.size());
  std::vector<Frame> frames = frames_of(samples, probabilities);
  const float level = level_of(frames);
  const auto is_soft = [&](const Frame& frame) { return frame.rms < kSoft * level; };
  for (auto begin = std::ranges::find_if(frames, is_soft); begin != frames.end();) {
    const auto end = std::find_if_not(begin, frames.end(), is_soft);
    raise({begin, end}, level);
    begin = std::find_if(end, frames.end(), is_soft);
  }
  apply_gains(frames, samples);
}

}  // namespace voxport
