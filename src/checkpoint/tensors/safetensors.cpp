#include "checkpoint/tensors/safetensors.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;

// In the order of DType.
constexpr std::array<std::string_view, 10> kTypes = {"F32", "F16", "BF16", "F64", "I64",
                                                     "I32", "I16", "I8",   "U8",  "BOOL"};

using Range = std::pair<uint64_t, uint64_t>;

Range range_of(const Config& entry) {
  const std::vector<int64_t> offsets = entry["data_offsets"].integers();
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) {
    fail("{} is {}; the file is corrupt", entry["data_offsets"].where(), to_string(offsets));
  }
  return {offsets[0], offsets[1]};
}

void check_coverage(std::vector<Range> ranges, uint64_t data_size) {
  std::ranges::sort(ranges);
  uint64_t covered = 0;
  for (const auto& [begin, end] : ranges) {
    require(begin == covered, "its tensors overlap or leave a gap at byte {} of their data; the file is corrupt",
            covered);
    covered = end;
  }
  require(covered == data_size, "its header describes {} bytes of tensors, but {} follow; the file is {}", covered,
          data_size, covered > data_size ? "truncated: download or copy it again" : "corrupt");
}

StoredTensor tensor_of(const Config& entry, const Bytes& bytes) {
  const std::string type = entry["dtype"].text();
  const Sizes sizes = entry["shape"].integers();
  const auto* known = std::ranges::find(kTypes, type);
  if (known == kTypes.end()) return foreign_tensor(type, sizes);
  const auto layout = TensorLayout::row_major(static_cast<DType>(known - kTypes.begin()), sizes);
  const uint64_t needed = element_count(sizes) * size_of(layout.dtype);
  if (needed != bytes.size()) {
    fail("{} {} takes {} bytes, but it has {}; the file is corrupt", type, to_string(sizes), needed, bytes.size());
  }
  return locate_tensor(layout, Storage::of(bytes));
}

}  // namespace

StoredTensors read_safetensors(const Bytes& file) {
  const auto header_size = file.read<uint64_t>(0);
  require(header_size <= kMaxHeaderBytes, "its header claims {} bytes, more than the limit of {}; the file is corrupt",
          header_size, kMaxHeaderBytes);
  const Bytes header = file.slice(8, header_size);
  const Bytes data = file.slice(8 + header_size, file.size() - 8 - header_size);
  auto entries = Config::parse_json(header.view(), "corrupt header").entries();
  std::erase_if(entries, [](const auto& entry) { return entry.first == "__metadata__"; });
  require(entries.size() <= kMaxTensors, "it has more tensors than the limit of {}", kMaxTensors);

  std::vector<Range> ranges;
  ranges.reserve(entries.size());
  for (const auto& entry : entries) ranges.push_back(range_of(entry.second));
  check_coverage(ranges, data.size());

  StoredTensors tensors;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Bytes bytes = data.slice(ranges[i].first, ranges[i].second - ranges[i].first);
    tensors.emplace(entries[i].first,
                    with_context("tensor " + entries[i].first, [&] { return tensor_of(entries[i].second, bytes); }));
  }
  return tensors;
}

}  // namespace voxport
