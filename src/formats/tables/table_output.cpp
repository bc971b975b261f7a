#include "formats/tables/table_output.h"

#include <algorithm>
#include <cmath>

#include "kernels/rounding.h"

namespace voxport {
namespace {

// In fp32 these stay in a core's cache.
constexpr int64_t kPartElements = 1 << 15;
constexpr size_t kPendingBytes = 1 << 20;

}  // namespace

TableOutput::TableOutput(const fs::path& file, const TensorTable& table, Monitor& monitor)
    : file_(file), task_(fmt("Writing {}", file.filename())), monitor_(monitor), total_(std::ssize(table.tensors)) {}

void TableOutput::bytes(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() < kPendingBytes) return;
  file_.write(pending_);
  pending_.clear();
}

void TableOutput::for_each_part(const TableTensor& tensor, const std::function<void(const Tensor& rows)>& visit) {
  monitor_.progress(task_, static_cast<double>(done_++), static_cast<double>(total_), Monitor::Unit::items);
  Tensor whole = make_tensor(tensor.values);
  if (whole.rank() == 0) whole = whole.reshaped({1});
  const int64_t rows = whole.size(0);
  const int64_t step = std::max<int64_t>(1, kPartElements * rows / whole.count());
  for (int64_t first = 0; first < rows; first += step) {
    monitor_.throw_if_cancelled();
    with_context(tensor.name, [&] { visit(whole.rows(first, std::min(step, rows - first))); });
  }
}

void TableOutput::values(const TableTensor& tensor, DType dtype) {
  for_each_part(tensor, [&](const Tensor& rows) { bytes(rows.to(dtype).bytes()); });
}

void TableOutput::encoded_rows(const TableTensor& tensor, int64_t row_bytes, const RowEncoder& encode) {
  std::string encoded;
  for_each_part(tensor, [&](const Tensor& rows) {
    const Tensor floats = kernels::widened(rows);
    const std::span<const float> values = floats.values<float>();
    const int64_t width = rows.count() / rows.size(0);
    encoded.resize(rows.size(0) * row_bytes);
    for (int64_t row = 0; row < rows.size(0); ++row)
      encode(values.subspan(row * width, width), encoded.data() + (row * row_bytes));
    bytes(encoded);
  });
}

void TableOutput::finish() {
  file_.write(pending_);
  file_.finish();
  monitor_.progress(task_, static_cast<double>(total_), static_cast<double>(total_), Monitor::Unit::items);
}

float largest_weight(std::span<const float> weights) {
  const float largest = kernels::largest_magnitude(weights);
  require(std::isfinite(largest), "it holds a NaN or an infinity; did training diverge?");
  return largest;
}

void check_table_options(const WriteOptions& options, std::string_view title) {
  if (options.opset) fail_usage("`opset` is for ONNX; leave it out");
  if (options.group_size) fail_usage("{} has no choice of groups; leave out `group_size`", title);
}

}  // namespace voxport
