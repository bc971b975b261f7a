#include "pipeline/clustering/assignment.h"

#include <cmath>
#include <functional>

namespace voxport {
namespace {

using Owners = std::vector<std::optional<size_t>>;

// For each column, its row. There are at least as many columns as rows.
Owners cheapest_owners(size_t rows, size_t columns, const std::function<double(size_t, size_t)>& cost) {
  const size_t source = columns;  // A further column, from which each search starts.
  Owners owners(columns + 1);
  std::vector<double> row_prices(rows);
  std::vector<double> column_prices(columns + 1);
  for (size_t added = 0; added < rows; ++added) {
    owners[source] = added;
    std::vector<double> slack(columns + 1, INFINITY);
    std::vector<size_t> before(columns + 1);
    std::vector<bool> reached(columns + 1);
    size_t column = source;
    while (const std::optional<size_t> row = owners[column]) {
      reached[column] = true;
      size_t nearest = source;
      for (size_t next = 0; next < columns; ++next) {
        if (reached[next]) continue;
        if (const double reduced = cost(*row, next) - row_prices[*row] - column_prices[next]; reduced < slack[next]) {
          slack[next] = reduced;
          before[next] = column;
        }
        if (nearest == source || slack[next] < slack[nearest]) nearest = next;
      }
      const double step = slack[nearest];
      for (size_t each = 0; each <= columns; ++each) {
        if (reached[each]) row_prices[owners[each].value_or(0)] += step;
        (reached[each] ? column_prices : slack)[each] -= step;
      }
      column = nearest;
    }
    for (; column != source; column = before[column]) owners[column] = owners[before[column]];
  }
  owners.pop_back();
  return owners;
}

}  // namespace

Owners best_assignment(const std::vector<std::vector<double>>& gains) {
  const size_t rows = gains.size();
  const size_t columns = gains.empty() ? 0 : gains[0].size();
  if (rows > columns) return cheapest_owners(columns, rows, [&](size_t to, size_t from) { return -gains[from][to]; });
  const Owners owners = cheapest_owners(rows, columns, [&](size_t from, size_t to) { return -gains[from][to]; });
  Owners chosen(rows);
  for (size_t column = 0; column < columns; ++column) {
    if (const std::optional<size_t> row = owners[column]) chosen[*row] = column;
  }
  return chosen;
}

}  // namespace voxport
