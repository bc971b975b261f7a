#include "convert/tasks/audio_scores.h"

#include <cmath>

#include "convert/comparison.h"

namespace voxport {
namespace {

bool is_sound(std::span<const float> samples) {
  return std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }) &&
         std::ranges::any_of(samples, [](float sample) { return sample != 0; });
}

double seconds_of(const Outcome& outcome) {
  return outcome.audio.empty() ? 0 : static_cast<double>(outcome.audio.size()) / outcome.sample_rate;
}

}  // namespace

Scores score_audio(const Trial& trial, const std::string& heading) {
  Scores scores{.title = "Speech",
                .table = {{heading, "The source, in fp32", "These files", "Signal to noise"}},
                .sample_text = trial.samples[0].name};
  double total_found = 0;
  double total_wanted = 0;
  for (size_t i = 0; i < trial.found.size(); ++i) {
    const std::string& name = trial.samples[i].name;
    const Outcome& wanted = trial.wanted[i];
    const Outcome& found = trial.found[i];
    if (scores.faults.empty() && !is_sound(found.audio) && (wanted.sample_rate == 0 || is_sound(wanted.audio)))
      scores.faults.push_back(fmt("it gives silence or NaN for '{}'", name));

    Comparison comparison;
    comparison.add(Tensor::of(found.audio), Tensor::of(wanted.audio));
    const bool comparable = comparison.defect.empty();
    if (i == 0) scores.first_is_same = comparable && comparison.snr_db() >= lowest_snr_db(Precision::fp16);
    scores.samples.push_back(
        {{"name", name}, {"fp32_seconds", seconds_of(wanted)}, {"seconds", seconds_of(found)}, {"snr_db", nullptr}});
    if (comparable) scores.samples.back().back().second = comparison.snr_db();
    scores.table.push_back({name, fmt("{:.2f} s", seconds_of(wanted)), fmt("{:.2f} s", seconds_of(found)),
                            comparable ? fmt("{:.1f} dB", comparison.snr_db()) : "-"});
    total_found += seconds_of(found);
    total_wanted += seconds_of(wanted);
  }
  scores.summary = {"Speech", fmt("{:.2f} s, and fp32's is {:.2f} s; the outputs drift by {:.2f}%", total_found,
                                  total_wanted, 100 * trial.output_drift)};
  return scores;
}

}  // namespace voxport
