#include "convert/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "base/error.h"

namespace voxport {
namespace {

constexpr double kLargestSnr = 200;
// As a fraction of an output's largest value. Fused and spelled-out fp32 differ by about 1e-6.
constexpr double kMaxRoundingError = 1e-3;
// A tie can tip an id, even in fp32.
constexpr double kLowestExactAgreement = 0.9;
// Fewer values than this, such as a probability of stopping, can all be near zero, and their ratio says nothing.
constexpr int64_t kFewestValues = 16;

// Whether the best of each row along the last axis is what a loop acts on.
bool holds_scores(std::string_view name, const Sizes& sizes) {
  if (sizes.size() < 2 || sizes.back() < kFewestValues) return false;
  // A transducer's joint gives [rows, 1, 1, tokens], under any name.
  if (sizes.size() == 4 && sizes[1] == 1 && sizes[2] == 1) return true;
  return name.find("logits") != std::string_view::npos || name.find("probs") != std::string_view::npos;
}

// Scores mean the same with a number added to them all, so their means count as neither signal nor noise.
void add_row(Comparison& total, std::span<const float> found, std::span<const float> wanted, bool scores) {
  double signal = 0;
  double noise = 0;
  double value_sum = 0;
  double gap_sum = 0;
  double widest = total.max_difference;
  double largest = total.largest_value;
  for (size_t i = 0; i < wanted.size(); ++i) {
    // A mask may be infinite on both sides.
    if (std::isinf(wanted[i]) && found[i] == wanted[i]) continue;
    const double value = wanted[i];
    const double gap = found[i] - value;
    signal += value * value;
    noise += gap * gap;
    value_sum += value;
    gap_sum += gap;
    widest = std::max(widest, std::fabs(gap));
    largest = std::max(largest, std::fabs(value));
  }
  if (!std::isfinite(noise)) {
    total.defect = "holds a NaN or an infinity";
    return;
  }
  total.max_difference = widest;
  total.largest_value = largest;
  const auto count = static_cast<double>(wanted.size());
  total.signal += scores ? std::max(signal - (value_sum * value_sum / count), 0.0) : signal;
  total.noise += scores ? std::max(noise - (gap_sum * gap_sum / count), 0.0) : noise;
  if (!scores) return;
  ++total.decisions;
  const auto best = [](std::span<const float> row) { return std::ranges::max_element(row) - row.begin(); };
  total.agreements += best(found) == best(wanted) ? 1 : 0;
}

// [1, bands]: the root of each band's energy.
Tensor long_term_spectrum(const Tensor& audio) {
  constexpr size_t kSize = 64;
  std::array<std::complex<double>, kSize> turns;
  for (size_t i = 0; i < kSize; ++i) turns[i] = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(i) / kSize);
  const Tensor floats = audio.to(DType::f32);
  const std::span<const float> samples = floats.values<float>();
  std::vector<float> bands;
  for (size_t band = 0; band < kSize / 2; ++band) {
    double energy = 0;
    for (size_t start = 0; start + kSize <= samples.size(); start += kSize / 2) {
      std::complex<double> sum;
      for (size_t i = 0; i < kSize; ++i) sum += turns[band * i % kSize] * ((1 - turns[i].real()) * samples[start + i]);
      energy += std::norm(sum);
    }
    bands.push_back(static_cast<float>(std::sqrt(energy)));
  }
  return Tensor::of<float>(bands, {1, std::ssize(bands)});
}

}  // namespace

double largest_drift(std::span<const Comparison> outputs) {
  double largest = 0;
  for (const Comparison& output : outputs) largest = std::max(largest, output.drift());
  return largest;
}

double lowest_snr_db(Precision precision) {
  switch (precision) {
    case Precision::fp32:
      return 60;
    case Precision::fp16:
      return 30;
    case Precision::uint8:
    case Precision::int8:
      return 6;
    case Precision::int5:
    case Precision::int4:
      break;
  }
  return 1;
}

void Comparison::add(const Tensor& found, const Tensor& wanted) {
  if (found.sizes() != wanted.sizes()) {
    defect = fmt("has the shape {}, not {}", to_string(found.sizes()), to_string(wanted.sizes()));
    return;
  }
  if (wanted.count() == 0) return;
  row_values = std::max(row_values, wanted.rank() < 2 ? 1 : wanted.count() / wanted.size(0));
  integers = !is_float(wanted.dtype());
  const Tensor found_floats = found.to(DType::f32);
  const Tensor wanted_floats = wanted.to(DType::f32);
  const std::span<const float> ours = found_floats.values<float>();
  const std::span<const float> theirs = wanted_floats.values<float>();
  const bool scores = !integers && holds_scores(name, wanted.sizes());
  const size_t width = scores ? wanted.size(-1) : theirs.size();
  for (size_t start = 0; start < theirs.size(); start += width)
    add_row(*this, ours.subspan(start, width), theirs.subspan(start, width), scores);
  if (!integers) return;
  decisions += std::ssize(theirs);
  for (size_t i = 0; i < theirs.size(); ++i) agreements += ours[i] == theirs[i] ? 1 : 0;
}

void Comparison::add_spectra(const Tensor& found, const Tensor& wanted) {
  spectra = true;
  if (std::abs(found.count() - wanted.count()) > wanted.count() / 5) {
    defect = fmt("has {} samples, not about {}", found.count(), wanted.count());
    return;
  }
  add(long_term_spectrum(found), long_term_spectrum(wanted));
}

double Comparison::snr_db() const {
  return noise == 0 ? kLargestSnr : std::clamp(10 * std::log10(signal / noise), -kLargestSnr, kLargestSnr);
}

double Comparison::noise_share() const {
  if (!defect.empty()) return 1;
  return integers || row_values < kFewestValues || signal == 0 ? 0 : noise / signal;
}

std::optional<double> Comparison::agreement() const {
  if (decisions == 0) return std::nullopt;
  return static_cast<double>(agreements) / static_cast<double>(decisions);
}

double Comparison::drift() const {
  return decisions > 0 && defect.empty() ? 1 - *agreement() : std::sqrt(std::min(noise_share(), 1.0));
}

std::string Comparison::excess(Precision precision) const {
  if (!defect.empty()) return defect;
  if (integers) {
    const bool is_length = name.find("len") != std::string::npos;
    const double lowest = is_length ? 1 : precision == Precision::fp32 ? kLowestExactAgreement : 0;
    if (agreement().value_or(1) >= lowest) return {};
    return fmt("differs in {} of {} values", decisions - agreements, decisions);
  }
  // One duration that tips, or a phase that drifts, changes more than rounding does.
  if (spectra) precision = precision == Precision::fp32 ? Precision::fp16 : std::max(precision, Precision::int8);
  if (precision == Precision::fp32) {
    if (max_difference <= kMaxRoundingError * largest_value) return {};
    return fmt("differs by {:.3g}, among values up to {:.3g}", max_difference, largest_value);
  }
  if (row_values < kFewestValues || snr_db() >= lowest_snr_db(precision)) return {};
  return fmt("has a signal-to-noise ratio of {:.1f} dB, where {} needs {} dB", snr_db(), name_of(precision),
             lowest_snr_db(precision));
}

}  // namespace voxport
