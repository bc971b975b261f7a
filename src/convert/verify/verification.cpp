#include "convert/verify/verification.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {

EditCounts VariantResult::edits() const {
  EditCounts total;
  for (const SampleResult& sample : samples) total += sample.edits;
  return total;
}

double VariantResult::drift() const {
  if (edits().reference_length > 0) return edits().rate();
  double largest = 0;
  for (const GraphResult& graph : graphs) {
    for (const Comparison& output : graph.outputs) largest = std::max(largest, output.drift());
  }
  return largest;
}

void Verification::fault(Finding finding) {
  if (std::ranges::count(faults, finding) == 0) faults.push_back(std::move(finding));
}

void Verification::note(Finding finding) {
  if (std::ranges::count(notes, finding) == 0) notes.push_back(std::move(finding));
}

void Verification::require_passed() const {
  if (passed()) return;
  const std::string more = faults.size() == 1 ? "" : fmt(" (and {} more)", faults.size() - 1);
  throw Error(ErrorKind::mismatch, fmt("{} failed its check: {}{}", name, faults[0].text(), more));
}

}  // namespace voxport
