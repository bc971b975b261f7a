#include "convert/verify/verification.h"

#include <algorithm>

#include "base/error.h"

namespace voxport {

std::vector<Finding> first_few(std::vector<Finding> findings, std::string_view adjective) {
  constexpr size_t kMostListed = 8;
  if (findings.size() <= kMostListed) return findings;
  const size_t more = findings.size() - kMostListed;
  findings.resize(kMostListed);
  findings.push_back({.problem = fmt("{} more tensors are {}", more, adjective)});
  return findings;
}

double VariantResult::output_drift() const {
  double largest = 0;
  for (const GraphResult& graph : graphs) largest = std::max(largest, largest_drift(graph.outputs));
  return largest;
}

double VariantResult::drift() const { return scores.edits.reference_length > 0 ? scores.edits.rate() : output_drift(); }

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
