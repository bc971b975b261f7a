// The linear assignment problem, by shortest augmenting paths.
#pragma once

#include <optional>
#include <vector>

namespace voxport {

// For each row of finite `gains`, a column of its own, such that their total is the largest. With more rows than
// columns, some get none.
std::vector<std::optional<size_t>> best_assignment(const std::vector<std::vector<double>>& gains);

}  // namespace voxport
