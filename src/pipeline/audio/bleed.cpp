#include "pipeline/audio/bleed.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

namespace voxport {
namespace {

constexpr size_t kSize = kSpeechFrameSamples;
// Bands of 62.5 Hz from 125 Hz on: narrow enough to tell two voices' harmonics apart.
constexpr size_t kFirstBin = 4;
constexpr size_t kBinsPerBand = 2;
// Of a frame's energy, what may still ring in the next: a room that takes 0.6 s to fall by 60 dB.
constexpr float kReverberation = 0.5F;
// A room colours each band differently.
constexpr float kColouring = 10;
// How far the pauses' energy in a band goes above its least, by chance.
constexpr float kNoiseSpread = 20;
// In frames. A run's own sound protects this much around it, for the soft ends of its words.
constexpr size_t kOwnReach = 6;
constexpr size_t kLevelReach = 8;
constexpr size_t kMaxSources = 3;

using Bins = std::array<std::complex<float>, kSize>;

// Under a Hann window.
Bins fourier_transform(std::span<const float> samples) {
  static const Bins kTwiddles = [] {
    Bins twiddles;
    for (size_t i = 0; i < kSize; ++i)
      twiddles[i] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / kSize);
    return twiddles;
  }();
  Bins bins{};
  for (size_t i = 0, reversed = 0; i < samples.size(); ++i) {
    bins[reversed] = samples[i] * (1 - kTwiddles[i].real());
    for (size_t bit = kSize / 2; bit > 0 && ((reversed ^= bit) & bit) == 0;) bit /= 2;
  }
  for (size_t half = 1; half < kSize; half *= 2) {
    for (size_t first = 0; first < kSize; first += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const std::complex<float> turned = bins[first + half + i] * kTwiddles[i * (kSize / 2 / half)];
        bins[first + half + i] = bins[first + i] - turned;
        bins[first + i] += turned;
      }
    }
  }
  return bins;
}

float sum_of(std::span<const float> values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

void BleedFinder::add(size_t run, std::span<const float> samples, std::span<const float> probabilities) {
  std::deque<Frame>& frames = runs_.at(run).frames;
  for (size_t index = 0; index * kSize < samples.size(); ++index) {
    const Bins bins =
        fourier_transform(samples.subspan(index * kSize, std::min(kSize, samples.size() - (index * kSize))));
    Frame frame{.speech = probabilities.empty() || probabilities[index] >= kSpeechThreshold};
    for (size_t bin = 0; bin < kBands * kBinsPerBand; ++bin) {
      frame.bands[bin / kBinsPerBand] += std::norm(bins[kFirstBin + bin]);
    }
    for (size_t band = 0; band < kBands; ++band) {
      frame.reverberant[band] =
          std::max(frame.bands[band], frames.empty() ? 0 : kReverberation * frames.back().reverberant[band]);
    }
    frame.energy = sum_of(frame.bands);
    frames.push_back(frame);
  }
}

std::pair<size_t, size_t> BleedFinder::around(size_t reach) const {
  return {next_ - std::min(next_, reach), std::min(next_ + reach + 1, runs_[0].frames.size())};
}

float BleedFinder::energy_of(const Run& run) const {
  float energy = 0;
  for (auto [index, end] = around(kLevelReach); index < end; ++index) energy += run.frames[index].energy;
  return energy;
}

// A run moves ahead only if it is clearly louder, so that a voice which two hold equally stays with one of them.
void BleedFinder::rank_runs() {
  constexpr float kMargin = 2;
  std::vector<float> energies(runs_.size());
  std::ranges::transform(runs_, energies.begin(), [&](const Run& run) { return energy_of(run); });
  while (order_.size() < runs_.size()) order_.push_back(order_.size());
  for (size_t next = 1; next < order_.size(); ++next) {
    const auto weaker = [&](size_t run) { return kMargin * energies[run] < energies[order_[next]]; };
    const auto place = order_.begin() + static_cast<ptrdiff_t>(next);
    std::rotate(std::find_if(order_.begin(), place, weaker), place, place + 1);
  }
}

BleedFinder::Spectrum BleedFinder::noise_floor(const Run& run) const {
  Spectrum noise;
  noise.fill(INFINITY);
  for (size_t index = 1; index < run.frames.size() && index <= next_ + kLookaheadFrames; ++index) {
    for (size_t band = 0; band < kBands; ++band) {
      noise[band] = std::min(noise[band], (run.frames[index - 1].bands[band] + run.frames[index].bands[band]) / 2);
    }
  }
  return noise;
}

float BleedFinder::coupling(const Run& source, const Run& other, const Spectrum& noise) const {
  const auto [first, end] = around(kLookaheadFrames);
  float peak = 0;
  for (size_t index = first; index < end; ++index) {
    if (source.frames[index].speech) peak = std::max(peak, std::ranges::max(source.frames[index].bands));
  }
  // Where the source is strong, within 25 dB of its peak, the other's own voice seldom is too.
  const float strong = peak / 300;
  std::vector<float> ratios;
  // Where it is strongest, a true bleed mostly rises above the other's noise.
  const float strongest = peak / 10;
  int votes = 0;
  for (size_t index = first; index < end; ++index) {
    const Frame& frame = source.frames[index];
    for (size_t band = 0; frame.speech && band < kBands; ++band) {
      if (frame.bands[band] > strong) ratios.push_back(other.frames[index].bands[band] / frame.bands[band]);
      if (frame.bands[band] > strongest) votes += other.frames[index].bands[band] > kNoiseSpread * noise[band] ? 1 : -1;
    }
  }
  if (votes <= 0) return 0;
  const auto typical = ratios.begin() + (std::ssize(ratios) / 3);
  std::ranges::nth_element(ratios, typical);
  return *typical;
}

BleedFinder::EnergySplit BleedFinder::split_energy(const Run& run, std::span<const size_t> sources) const {
  const auto [first, end] = around(kOwnReach);
  const Spectrum noise = noise_floor(run);
  std::vector<Spectrum> bleed(end - first);
  for (const size_t source : sources) {
    const float share = coupling(runs_[source], run, noise);
    for (size_t index = first; index < end; ++index) {
      const Spectrum& reverberant = runs_[source].frames[index].reverberant;
      for (size_t band = 0; band < kBands; ++band) bleed[index - first][band] += share * reverberant[band];
    }
  }
  EnergySplit split;
  for (size_t index = first; index < end; ++index) {
    for (size_t band = 0; band < kBands; ++band) {
      const float sound = std::max(0.0F, run.frames[index].bands[band] - (kNoiseSpread * noise[band]));
      const float from_others = std::min(sound, kColouring * bleed[index - first][band]);
      split.from_others += from_others;
      split.own += sound - from_others;
    }
  }
  // Allows for the noise's rare peaks.
  split.own = std::max(0.0F, split.own - (sum_of(noise) * static_cast<float>(end - first)));
  return split;
}

// The decision has hysteresis: a voice's soft syllables stay with it, and a bleed's pauses with the bleed.
bool BleedFinder::is_bleed(Run& run, const EnergySplit& split) {
  constexpr float kFading = 0.9F;  // 14 dB a second.
  const bool bleed = run.recent_bleed > 0 ? split.own < std::max(split.from_others / 2, run.recent_bleed / 20)
                                          : split.own < split.from_others / 10;
  run.recent_bleed = bleed ? std::max(split.from_others, kFading * run.recent_bleed) : 0;
  return bleed;
}

std::vector<bool> BleedFinder::judge_next() {
  rank_runs();
  std::vector<bool> bleeds(runs_.size());
  std::vector<size_t> sources;
  for (const size_t run : order_) {
    const EnergySplit split = sources.empty() ? EnergySplit{.own = INFINITY} : split_energy(runs_[run], sources);
    bleeds[run] = is_bleed(runs_[run], split);
    if (!bleeds[run] && sources.size() < kMaxSources) sources.push_back(run);
  }
  if (next_ < kLookaheadFrames) {
    ++next_;
  } else {
    for (Run& run : runs_) run.frames.pop_front();
  }
  return bleeds;
}

}  // namespace voxport
