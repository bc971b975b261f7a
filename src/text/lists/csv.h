// The rows of a CSV or TSV file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxport {

struct CsvRow {
  int64_t line = 0;                // Where it starts, from 1.
  std::vector<std::string> cells;  // Without the spaces around them, and without empty ones at the end.
};

// Quoting is RFC 4180's. Many TSV files have none, so a cell that only starts with a quotation is taken as it stands.
class CsvReader {
 public:
  // `text` must outlive it.
  CsvReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // Skips rows that have nothing in them.
  std::optional<CsvRow> next();
  char delimiter() const { return delimiter_; }

 private:
  std::string take_cell();
  std::optional<std::string> take_quoted_cell();

  std::string_view rest_;
  char delimiter_;
  int64_t line_ = 1;
};

}  // namespace voxport
