#include "convert/verify/table_check.h"

#include <algorithm>
#include <cmath>

#include "convert/verify/metadata_checks.h"
#include "kernels/rounding.h"
#include "models/common/clips.h"

namespace voxport {
namespace {

// The most that rounding moves a weight, as a share of the largest in its row. Scales are rounded too.
float rounding_share(Precision precision) {
  constexpr float kOfFp16 = 0x1p-11F;
  if (precision == Precision::fp32) return 0;
  if (precision == Precision::fp16) return kOfFp16;
  // With few bits, a weight opposite the largest is clipped by a whole step.
  const float steps = precision == Precision::int4 ? 8 : precision == Precision::int5 ? 16 : 254;
  return (1 / steps) + (2 * kOfFp16);
}

// Whether the row is within rounding.
bool compare_row(std::span<const float> found, std::span<const float> wanted, float share, Comparison& all) {
  // Small numbers lose up to half of fp16's smallest step, and a scale is multiplied by up to 127.
  constexpr float kUnderflow = 0x1p-18F;
  const auto [largest, largest_error, signal, noise] = kernels::row_error(found, wanted);
  all.largest_value = std::max<double>(all.largest_value, largest);
  all.max_difference = std::max<double>(all.max_difference, largest_error);
  all.signal += signal;
  all.noise += noise;
  return std::isfinite(largest_error) && largest_error <= (share * largest) + (share > 0 ? kUnderflow : 0);
}

// What is wrong with it; empty if nothing is. Only a few rows at a time are in fp32.
std::string compare_tensor(const StoredTensor& stored, const Tensor& wanted, Precision precision, Comparison& all) {
  constexpr int64_t kPartElements = 1 << 16;
  if (stored.sizes != wanted.sizes())
    return fmt("has the shape {}, where the source gives {}", to_string(stored.sizes), to_string(wanted.sizes()));
  if (!is_float(wanted.dtype())) return stored.load().bytes() == wanted.bytes() ? "" : "is not the source's number";
  const Tensor dense = stored.decode_rows ? Tensor() : stored.load();
  const int64_t rows = wanted.size(0);
  const int64_t width = wanted.count() / rows;
  const int64_t step = std::max<int64_t>(1, kPartElements / width);
  for (int64_t first = 0; first < rows; first += step) {
    const int64_t count = std::min(step, rows - first);
    const Tensor found_part = dense ? kernels::widened(dense.rows(first, count)) : stored.decode_rows(first, count);
    const Tensor wanted_part = kernels::widened(wanted.rows(first, count));
    const std::span<const float> found_values = found_part.values<float>();
    const std::span<const float> wanted_values = wanted_part.values<float>();
    for (int64_t row = 0; row < count; ++row) {
      const std::span found = found_values.subspan(row * width, width);
      if (compare_row(found, wanted_values.subspan(row * width, width), rounding_share(precision), all)) continue;
      if (!std::isfinite(kernels::largest_magnitude(found)))
        return fmt("holds a NaN or an infinity in row {}", first + row);
      return fmt("differs from the source in row {} by more than rounding to {} explains", first + row,
                 name_of(precision));
    }
  }
  return {};
}

void compare_tensors(const StoredTensors& found, const TensorTable& table, const GraphEntry& entry,
                     CheckedTable& checked, Verification& verification, Monitor& monitor) {
  const std::string& file = entry.files[0];
  const auto total = static_cast<double>(table.tensors.size());
  std::vector<Finding> wrong;
  for (const TableTensor& tensor : table.tensors) {
    monitor.throw_if_cancelled();
    const auto stored = found.find(tensor.name);
    const std::string problem = stored == found.end()
                                    ? "is missing"
                                    : compare_tensor(stored->second, make_tensor(tensor.values),
                                                     std::min(entry.precision, tensor.lowest), checked.weights);
    if (!problem.empty()) wrong.push_back({.place = tensor.name, .problem = problem});
    monitor.progress("Checking", static_cast<double>(++checked.compared), total, Monitor::Unit::items);
  }
  for (const Finding& finding : first_few(std::move(wrong), "wrong"))
    verification.fault({file, finding.place, finding.problem});
}

// The family's usual layout has them in its metadata and its small files.
void compare_settings(const SourceModel& found, const SourceModel& wanted, const std::string& file,
                      Verification& verification) {
  const LayoutRequest request{.layout = std::string(wanted.family().layouts.at(0).name), .model_name = "model"};
  const Layout ours = found.layout(request);
  Layout theirs = wanted.layout(request);
  // The model card gives these.
  theirs.graphs[0].metadata().erase(std::string(kLanguagesKey));
  check_metadata(file, ours.graphs[0].metadata(), theirs.graphs[0].metadata(), /*own=*/true, verification);
  if (ours.files != theirs.files) verification.fault({file, "", "its tokens are not the source's"});
}

}  // namespace

CheckedTable check_table(const SourceModel& source, const Layout& layout, const fs::path& folder,
                         const GraphEntry& entry, Verification& verification, Monitor& monitor) {
  require(layout.table.has_value(), "this release makes no {} file of it", entry.table);
  const std::string& file = entry.files[0];
  const size_t earlier_faults = verification.faults.size();
  std::map<std::string, std::string> small_files = layout.files;
  for (const auto& [suffix, content] : layout.table->sidecars) small_files[file + suffix] = content;
  check_small_files(folder, verification.manifest, small_files, /*own=*/true, verification);

  CheckedTable checked{.weights = {.name = "weights"}};
  try {
    Monitor silent;
    const Checkpoint checkpoint = Checkpoint::open(folder / file, std::nullopt, silent);
    compare_tensors(checkpoint.tensors(), *layout.table, entry, checked, verification, monitor);
    SourceModel model({.path = folder / file}, checkpoint);
    compare_settings(model, source, file, verification);
    if (verification.faults.size() == earlier_faults) checked.model.emplace(std::move(model));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    verification.fault({file, "", error.what()});
  }
  return checked;
}

}  // namespace voxport
