#include "pipeline/speakers/stretches.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "models/tasks/recognizer.h"

namespace voxport {
namespace {

// In an embedding of this many seconds, the noise has as much variance as the voice.
constexpr double kNoisySeconds = 1.5;
// A speaker is cut where the two sides are less alike than this, and each has that many of the embedder's frames.
constexpr double kChangeSimilarity = 0.6;
constexpr size_t kLeastSideFrames = 10;
// Where one voice lies between two parts of another, the whole sides are alike. So this many frames on each side are
// compared too, more strictly.
constexpr size_t kNearFrames = 25;
constexpr double kNearSimilarity = 0.45;
// A change is looked for at every so many frames, and then at each frame near the best.
constexpr size_t kCoarseFrames = 5;

// The numbers of some of the embedder's frames.
using FrameSet = std::span<const int64_t>;

class StretchFinder {
 public:
  StretchFinder(std::span<const uint8_t> speaking, const SegmentationWindow& window, const Tensor& frames,
                const SpeakerEmbedder& embedder)
      : speaking_(speaking),
        frames_(frames),
        embedder_(embedder),
        frames_in_window_(window.samples / embedder.sizes().frame_step()),
        frame_seconds_(static_cast<double>(embedder.sizes().frame_step()) / kRecognizerSampleRate) {}

  void add_speaker(int speaker, std::vector<Stretch>& stretches) const {
    std::vector<int64_t> alone;
    std::vector<int64_t> overlapped;
    for (int64_t frame = 0; frame < frames_.size(0); ++frame) {
      const unsigned bits = speaking_[segmenter_frame(frame)];
      if ((bits >> speaker & 1U) != 0) (bits == 1U << speaker ? alone : overlapped).push_back(frame);
    }
    const bool is_ever_alone = alone.size() > 1;
    if (!is_ever_alone && overlapped.empty()) return;
    std::vector<FrameSet> parts;
    if (is_ever_alone) {
      cut_at_changes(alone, parts);
    } else {
      parts.emplace_back(overlapped);
    }

    const Tensor voices = embed(parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      const int64_t first = i == 0 ? 0 : parts[i][0];
      const int64_t end = i + 1 == parts.size() ? frames_in_window_ : parts[i + 1][0];
      const auto overlaps = std::ranges::lower_bound(overlapped, end) - std::ranges::lower_bound(overlapped, first);
      const std::span<const float> voice = voices.row(static_cast<int64_t>(i)).values<float>();
      require(std::isfinite(dot(voice, voice)), "the embedding model gives NaN; its weights are damaged");
      stretches.push_back({.local_speaker = speaker,
                           .first = segmenter_frame(first),
                           .end = segmenter_frame(end),
                           .is_whole = parts.size() == 1,
                           .voice = {voice.begin(), voice.end()},
                           .seconds = is_ever_alone ? seconds_of(parts[i].size()) : 0,
                           .overlapped_seconds = seconds_of(overlaps)});
    }
  }

 private:
  struct Change {
    size_t at = 0;
    double similarity = INFINITY;
  };

  int64_t segmenter_frame(int64_t frame) const { return frame * std::ssize(speaking_) / frames_in_window_; }
  double seconds_of(size_t frames) const { return static_cast<double>(frames) * frame_seconds_; }

  Tensor embed(std::span<const FrameSet> sets) const {
    const Tensor weights = Tensor::zeros(DType::f32, {std::ssize(sets), frames_.size(0)});
    for (int64_t row = 0; row < weights.size(0); ++row) {
      const std::span<float> of_set = weights.row(row).values<float>();
      for (const int64_t frame : sets[row]) of_set[frame] = 1;
    }
    return embedder_.embed(frames_, weights);
  }

  // Of the places from `first` to `last`. Each side has up to `reach` frames.
  Change likeliest_change(FrameSet set, size_t first, size_t last, size_t step, size_t reach) const {
    std::vector<FrameSet> sides;
    first = std::max(first, kLeastSideFrames);
    for (size_t at = first; at <= last && at + kLeastSideFrames <= set.size(); at += step)
      sides.insert(sides.end(),
                   {set.first(at).last(std::min(at, reach)), set.subspan(at, std::min(set.size() - at, reach))});
    if (sides.empty()) return {};
    const Tensor voices = embed(sides);
    Change best;
    for (int64_t i = 0; i < voices.size(0); i += 2) {
      const double similarity = voice_similarity(voices.row(i).values<float>(), seconds_of(sides[i].size()),
                                                 voices.row(i + 1).values<float>(), seconds_of(sides[i + 1].size()));
      if (similarity < best.similarity) best = {first + (i / 2 * step), similarity};
    }
    return best;
  }

  void cut_at_changes(FrameSet set, std::vector<FrameSet>& parts) const {
    size_t reach = set.size();
    Change coarse = likeliest_change(set, 0, set.size(), kCoarseFrames, reach);
    if (coarse.similarity >= kChangeSimilarity) {
      if (set.size() <= 2 * kNearFrames) return parts.push_back(set);
      reach = kNearFrames;
      coarse = likeliest_change(set, reach, set.size() - reach, kCoarseFrames, reach);
      if (coarse.similarity >= kNearSimilarity) return parts.push_back(set);
    }
    const size_t at = likeliest_change(set, coarse.at - kCoarseFrames + 1, coarse.at + kCoarseFrames - 1, 1, reach).at;
    cut_at_changes(set.first(at), parts);
    cut_at_changes(set.subspan(at), parts);
  }

  std::span<const uint8_t> speaking_;
  const Tensor& frames_;
  const SpeakerEmbedder& embedder_;
  int64_t frames_in_window_;
  double frame_seconds_;
};

}  // namespace

double voice_similarity(std::span<const float> first, double first_seconds, std::span<const float> second,
                        double second_seconds) {
  constexpr double kLeastSeconds = 0.5;
  const auto dilution = [&](double seconds) { return 1 + (kNoisySeconds / std::max(seconds, kLeastSeconds)); };
  return cosine(first, second) * std::sqrt(dilution(first_seconds) * dilution(second_seconds));
}

std::vector<Stretch> find_stretches(std::span<const uint8_t> speaking, const SegmentationWindow& window,
                                    const Tensor& frames, const SpeakerEmbedder& embedder) {
  const StretchFinder finder(speaking, window, frames, embedder);
  std::vector<Stretch> stretches;
  for (int speaker = 0; speaker < window.speakers; ++speaker) finder.add_speaker(speaker, stretches);
  return stretches;
}

}  // namespace voxport
