#include "convert/tasks/row_scores.h"

#include <cmath>

#include "convert/comparison.h"

namespace voxport {

Scores score_rows(const Trial& trial, const RowMeasure& measure) {
  Scores scores{
      .title = measure.title, .table = {{"Sample", "Agreement with fp32"}}, .sample_text = trial.samples[0].name};
  double least = 1;
  for (size_t i = 0; i < trial.found.size(); ++i) {
    const std::string& name = trial.samples[i].name;
    const std::vector<Tensor>& wanted = trial.wanted[i].matrices;
    const std::vector<Tensor>& found = trial.found[i].matrices;
    Comparison comparison;
    double total = 0;
    double rows = 0;
    for (size_t part = 0; part < std::min(found.size(), wanted.size()); ++part) {
      comparison.add(found[part], wanted[part]);
      for (int64_t row = 0; comparison.defect.empty() && row < found[part].size(0); ++row, ++rows)
        total += measure.agreement(found[part].row(row).values<float>(), wanted[part].row(row).values<float>());
    }
    const bool comparable = comparison.defect.empty() && found.size() == wanted.size();
    if (!comparable && scores.faults.empty())
      scores.faults.push_back(fmt("it gives NaN, or another shape than fp32 does, for '{}'", name));
    if (i == 0) scores.first_is_same = comparable && comparison.snr_db() >= lowest_snr_db(Precision::fp16);
    const double mean = comparable ? total / std::max(rows, 1.0) : 0;
    least = std::min(least, mean);
    scores.samples.push_back({{"name", name}, {measure.key, mean}});
    scores.table.push_back({name, fmt("{:.2f}%", 100 * mean)});
  }
  scores.summary = {measure.title, fmt("at least {:.2f}% {}", 100 * least, measure.meaning)};
  return scores;
}

}  // namespace voxport
