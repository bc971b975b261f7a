#include "text/lists/csv.h"

#include <algorithm>

#include "base/format.h"
#include "text/unicode/graphemes.h"

namespace voxport {

std::optional<CsvRow> CsvReader::next() {
  while (!rest_.empty()) {
    CsvRow row{.line = line_};
    for (bool more = true; more;) {
      row.cells.emplace_back(trim_spaces(take_cell()));
      more = rest_.starts_with(delimiter_);
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) return row;
  }
  return std::nullopt;
}

std::string CsvReader::take_cell() {
  if (std::optional<std::string> cell = take_quoted_cell()) return std::move(*cell);
  const std::string_view cell = rest_.substr(0, rest_.find_first_of(std::string{delimiter_, '\n'}));
  rest_.remove_prefix(cell.size());
  return std::string(cell);
}

std::optional<std::string> CsvReader::take_quoted_cell() {
  constexpr size_t kNone = std::string_view::npos;
  const size_t opening = rest_.find_first_not_of(' ');
  if (opening == kNone || rest_[opening] != '"') return std::nullopt;
  size_t closing = rest_.find('"', opening + 1);
  while (closing != kNone && rest_.substr(closing + 1).starts_with('"')) closing = rest_.find('"', closing + 2);
  if (closing == kNone) return std::nullopt;
  const size_t end = std::min(rest_.find_first_not_of(' ', closing + 1), rest_.size());
  if (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n') return std::nullopt;
  const std::string_view inside = rest_.substr(opening + 1, closing - opening - 1);
  const auto line_ends = std::ranges::count(inside, '\n');
  // These are whole rows, between one stray mark and another.
  if (delimiter_ == '\t' && line_ends > 0 && inside.find('\t') != kNone) return std::nullopt;
  line_ += line_ends;
  rest_.remove_prefix(end);
  return replace_all(inside, "\"\"", "\"");
}

}  // namespace voxport
