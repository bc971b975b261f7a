// The file of a table of tensors, written a few rows at a time, so that no tensor is ever whole in fp32.
#pragma once

#include <utility>

#include "base/files/output.h"
#include "base/monitor.h"
#include "formats/format.h"

namespace voxport {

class TableOutput {
 public:
  TableOutput(const fs::path& file, const TensorTable& table, Monitor& monitor);

  void bytes(std::string_view bytes);
  // Throws if it does not fit the field.
  template <class Field>
  void number(int64_t value) {
    require(std::in_range<Field>(value), "the format has no room for a size of {}", value);
    const auto field = static_cast<Field>(value);
    bytes({reinterpret_cast<const char*>(&field), sizeof field});
  }

  void values(const TableTensor& tensor, DType dtype);
  // `encode` makes `row_bytes` of each row of the first axis.
  using RowEncoder = std::function<void(std::span<const float> row, char* bytes)>;
  void encoded_rows(const TableTensor& tensor, int64_t row_bytes, const RowEncoder& encode);

  void finish();

 private:
  void for_each_part(const TableTensor& tensor, const std::function<void(const Tensor& rows)>& visit);

  OutputFile file_;
  // Not yet written.
  std::string pending_;
  std::string task_;
  Monitor& monitor_;
  int64_t done_ = 0;
  int64_t total_ = 0;
};

// By magnitude. Throws unless all are finite.
float largest_weight(std::span<const float> weights);

// Refuses the options that only graphs have.
void check_table_options(const WriteOptions& options, std::string_view title);

}  // namespace voxport
