// Myers' bit-parallel algorithm (J. ACM 46(3), 1999), in strips of 64 rows of the table, within Ukkonen's band.
#include "text/scoring/edit_distance.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>
#include <vector>

namespace voxport {
namespace {

constexpr int64_t kStripRows = 64;

// `matches[symbol]` has a bit for each row of the strip that holds that symbol. `steps` are the differences between
// neighbouring cells, -1, 0 or 1, of the row above the strip, and become those of its last row.
void cross_strip(std::span<const uint64_t> matches, int64_t rows, std::span<const uint32_t> columns,
                 std::span<int8_t> steps) {
  // The rows whose cell is one more than the cell above, and one less. Left of the band, all are one more.
  uint64_t vertical_plus = ~uint64_t{0};
  uint64_t vertical_minus = 0;
  for (size_t column = 0; column < columns.size(); ++column) {
    const uint64_t plus_above = steps[column] > 0 ? 1 : 0;
    const uint64_t minus_above = steps[column] < 0 ? 1 : 0;
    const uint64_t equal = matches[columns[column]];
    const uint64_t carries = equal | minus_above;
    const uint64_t free_horizontal = (((carries & vertical_plus) + vertical_plus) ^ vertical_plus) | carries;
    const uint64_t free_vertical = equal | vertical_minus;
    uint64_t plus = vertical_minus | ~(free_horizontal | vertical_plus);
    uint64_t minus = vertical_plus & free_horizontal;
    steps[column] = static_cast<int8_t>(((plus >> (rows - 1)) & 1U) - ((minus >> (rows - 1)) & 1U));
    plus = (plus << 1U) | plus_above;
    minus = (minus << 1U) | minus_above;
    vertical_plus = minus | ~(free_vertical | plus);
    vertical_minus = plus & free_vertical;
  }
}

// The cost of an alignment that is at least as good as any within `margin` of the diagonals through the table's
// corners.
int64_t distance_within(std::span<const uint32_t> rows, std::span<const uint32_t> columns, size_t symbols,
                        int64_t margin, const Monitor& monitor) {
  const int64_t surplus = std::ssize(columns) - std::ssize(rows);
  std::vector<uint64_t> matches(symbols);
  std::vector<int8_t> steps(columns.size(), 1);
  int64_t left = 0;
  int64_t corner = 0;  // The cell of the current row in the column `left`.
  for (int64_t top = 0; top < std::ssize(rows); top += kStripRows) {
    monitor.throw_if_cancelled();
    const int64_t height = std::min(kStripRows, std::ssize(rows) - top);
    for (; left < top - margin; ++left) corner += steps[left];
    const int64_t width = std::min<int64_t>(std::ssize(columns), top + height + surplus + margin) - left;
    for (int64_t row = 0; row < height; ++row) matches[rows[top + row]] |= uint64_t{1} << row;
    cross_strip(matches, height, columns.subspan(left, width), std::span(steps).subspan(left, width));
    for (int64_t row = 0; row < height; ++row) matches[rows[top + row]] = 0;
    corner += height;
  }
  return std::accumulate(steps.begin() + left, steps.end(), corner);
}

}  // namespace

int64_t edit_distance(std::u32string_view first, std::u32string_view second, const Monitor& monitor) {
  if (first.size() > second.size()) std::swap(first, second);
  std::unordered_map<char32_t, uint32_t> numbers;
  const auto numbered = [&](std::u32string_view text) {
    std::vector<uint32_t> sequence;
    sequence.reserve(text.size());
    for (const char32_t symbol : text) sequence.push_back(numbers.try_emplace(symbol, numbers.size()).first->second);
    return sequence;
  };
  const std::vector<uint32_t> rows = numbered(first);
  const std::vector<uint32_t> columns = numbered(second);
  const int64_t surplus = std::ssize(columns) - std::ssize(rows);
  // To stray further than the margin and come back costs more than the surplus and twice the margin.
  for (int64_t margin = kStripRows;;) {
    const int64_t distance = distance_within(rows, columns, numbers.size(), margin, monitor);
    const int64_t needed = (distance - surplus) / 2;
    if (needed <= margin) return distance;
    margin = std::min(needed, 16 * margin);
  }
}

}  // namespace voxport
