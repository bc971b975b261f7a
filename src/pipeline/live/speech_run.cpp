#include "pipeline/live/speech_run.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace voxport {
namespace {

bool is_speech(float probability) { return probability >= kSpeechThreshold; }

template <class T>
std::vector<T> take_front(std::vector<T>& all, size_t count) {
  const auto end = all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size()));
  std::vector<T> front(all.begin(), end);
  all.erase(all.begin(), end);
  return front;
}

}  // namespace

size_t SpeechRun::frame_at(double time) const {
  return std::lround(std::clamp((time - start()) / kSpeechFrameSeconds, 0.0, static_cast<double>(speech.size())));
}

void SpeechRun::add(std::span<const float> frame, float probability) {
  samples.insert(samples.end(), frame.begin(), frame.end());
  speech.push_back(probability);
}

SpeechRun SpeechRun::cut_before(double time) {
  const size_t frames = frame_at(time);
  SpeechRun front{utterance, first_sample, take_front(samples, frames * kSpeechFrameSamples),
                  take_front(speech, frames),
                  /*is_closed=*/true};
  first_sample += std::ssize(front.samples);
  return front;
}

void SpeechRun::add_to(SpeechClip& clip) const {
  if (samples.empty()) return;
  clip.samples.resize(clip.speech.size() * kSpeechFrameSamples);
  clip.pieces.push_back({std::ssize(clip.samples), first_sample, std::ssize(samples)});
  clip.samples.insert(clip.samples.end(), samples.begin(), samples.end());
  clip.speech.insert(clip.speech.end(), speech.begin(), speech.end());
}

double SpeechRun::speech_seconds(TimeSpan span) const {
  const size_t first = frame_at(span.start);
  const auto frames = std::span(speech).subspan(first, std::max(first, frame_at(span.end)) - first);
  return static_cast<double>(std::ranges::count_if(frames, is_speech)) * kSpeechFrameSeconds;
}

double SpeechRun::end_of_speech() const {
  const auto frames = speech.rend() - std::find_if(speech.rbegin(), speech.rend(), is_speech);
  return start() + (static_cast<double>(frames) * kSpeechFrameSeconds);
}

double SpeechRun::best_cut(TimeSpan span) const {
  // Over a quarter of a second, so that the gap between two words beats the closure of a consonant.
  constexpr size_t kReach = 4;
  const auto energy = [](std::span<const float> part) {
    return std::inner_product(part.begin(), part.end(), part.begin(), 1e-12) / static_cast<double>(part.size() + 1);
  };
  const double usual = energy(samples);
  std::pair best{std::numeric_limits<double>::infinity(), frame_at(span.end)};
  for (size_t cut = std::max(frame_at(span.start), kReach); cut <= frame_at(span.end) && cut + kReach < speech.size();
       ++cut) {
    const auto near = std::span(speech).subspan(cut - kReach, 2 * kReach);
    const auto sound =
        std::span(samples).subspan((cut - kReach) * kSpeechFrameSamples, 2 * kReach * kSpeechFrameSamples);
    best = std::min(best, {std::reduce(near.begin(), near.end()) + (energy(sound) / usual), cut});
  }
  return start() + (static_cast<double>(best.second) * kSpeechFrameSeconds);
}

}  // namespace voxport
