// Finds where a channel or a track holds nothing but a voice that another holds louder: a neighbour's microphone, an
// echo on a line, or a second copy of one mix. A frame is such bleed if the louder runs' spectra, scaled, account for
// its own. Level alone decides nothing, so someone who speaks softly over another is kept.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "pipeline/audio/speech_detector.h"

namespace voxport {

class BleedFinder {
 public:
  // A frame is best judged once so many later ones have been added.
  static constexpr size_t kLookaheadFrames = 32;

  explicit BleedFinder(size_t runs) : runs_(runs) {}

  // One run's next frames, with the detector's probability for each, or with none. All runs must get as many.
  void add(size_t run, std::span<const float> samples, std::span<const float> probabilities);
  // For each run, whether its next frame is bleed.
  std::vector<bool> judge_next();

 private:
  static constexpr size_t kBands = 64;
  using Spectrum = std::array<float, kBands>;

  struct Frame {
    Spectrum bands;
    Spectrum reverberant;  // With the reverberation that a room may add.
    float energy;
    bool speech;
  };

  struct Run {
    std::deque<Frame> frames;
    float recent_bleed = 0;  // Its energy, fading; 0 unless the frame before was bleed.
  };

  // A run's energy above its noise, around the frame being judged.
  struct EnergySplit {
    float from_others = 0;
    float own = 0;
  };

  // The frames within `reach` of the one being judged.
  std::pair<size_t, size_t> around(size_t reach) const;
  float energy_of(const Run& run) const;
  void rank_runs();
  // The run's lowest energy in each band, around the frame being judged.
  Spectrum noise_floor(const Run& run) const;
  // The share of the source's energy that reaches the other; 0 if the source does not speak, or stays below its noise.
  float coupling(const Run& source, const Run& other, const Spectrum& noise) const;
  EnergySplit split_energy(const Run& run, std::span<const size_t> sources) const;
  static bool is_bleed(Run& run, const EnergySplit& split);

  std::vector<Run> runs_;
  std::vector<size_t> order_;  // Of the runs, the loudest first.
  size_t next_ = 0;            // Among the frames that are held.
};

}  // namespace voxport
