#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/format.h"

namespace voxport {
namespace {

constexpr size_t kMostEdits = 3;

// The edit distance in which swapping two neighbours is one edit (optimal string alignment).
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> previous = row;
  std::vector<size_t> earlier = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    earlier.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], earlier[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string nearest_name(std::string_view typed, std::span<const std::string> names) {
  const std::string word = ascii_lower(typed);
  size_t too_many = std::clamp<size_t>(word.size() / 4, 1, kMostEdits) + 1;
  std::string nearest;
  std::vector<std::string> completions;
  for (const std::string& name : names) {
    const std::string lower = ascii_lower(name);
    if (word.size() >= 3 && lower.starts_with(word)) completions.push_back(name);
    if (word.size() >= lower.size() + too_many) continue;
    if (const size_t edits = edit_distance(word, lower); edits < too_many) {
      too_many = edits;
      nearest = name;
    }
  }
  return nearest.empty() && completions.size() == 1 ? completions[0] : nearest;
}

}  // namespace voxport
