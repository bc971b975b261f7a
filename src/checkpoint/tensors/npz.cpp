#include "checkpoint/tensors/npz.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/archive/zip.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

constexpr std::string_view kSuffix = ".npy";
// In the order of DType; NumPy has no bf16.
constexpr std::array<std::string_view, 10> kNumpyTypes = {"<f4", "<f2", "<bf16", "<f8", "<i8",
                                                          "<i4", "<i2", "|i1",   "|u1", "|b1"};

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find(open, colon);
  const size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  require(end != std::string_view::npos, "its header has no {}; the file is corrupt", key);
  return header.substr(start + 1, end - start - 1);
}

Sizes shape_in(std::string_view header) {
  Sizes sizes;
  for (const std::string_view size : split(field(header, "'shape'", '(', ')'), ',')) {
    if (!trim(size).empty()) sizes.push_back(parse_integer(trim(size)).value_or(-1));
  }
  return sizes;
}

}  // namespace

StoredTensor read_npy(const Bytes& file) {
  require(is_npy(file), "it is not a NumPy array");
  const Bytes header =
      file.read<uint8_t>(6) == 1 ? file.slice(10, file.read<uint16_t>(8)) : file.slice(12, file.read<uint32_t>(8));
  const uint64_t start = header.data() + header.size() - file.data();
  const std::string_view type = field(header.view(), "'descr'", '\'', '\'');
  const Sizes sizes = shape_in(header.view());
  const auto* known = std::ranges::find(kNumpyTypes, type);
  if (known == kNumpyTypes.end()) return foreign_tensor(type, sizes);

  const auto dtype = static_cast<DType>(known - kNumpyTypes.begin());
  auto layout = TensorLayout::row_major(dtype, sizes);
  if (trim(field(header.view(), "'fortran_order'", ':', ',')) == "True") {
    layout.strides = TensorLayout::row_major(dtype, {sizes.rbegin(), sizes.rend()}).strides;
    std::ranges::reverse(layout.strides);
  }
  return locate_tensor(layout, Storage::of(file.slice(start, file.size() - start)));
}

StoredTensors read_npz(const Bytes& file) {
  require(is_zip(file), "it is not an archive of NumPy arrays; write it with numpy.savez");
  StoredTensors arrays;
  for (const auto& entry : index_zip(file)) {
    const std::string& name = entry.first;
    if (!name.ends_with(kSuffix)) continue;
    arrays.emplace(name.substr(0, name.size() - kSuffix.size()),
                   with_context(name, [&] { return read_npy(entry.second.read()); }));
  }
  return arrays;
}

StoredTensors read_npz(const fs::path& file) {
  const Bytes bytes = Bytes::map(file);
  StoredTensors arrays = with_context(file.string(), [&] { return read_npz(bytes); });
  label_errors(arrays, file.string());
  return arrays;
}

std::string npy_bytes(const Tensor& array) {
  // The magic, version 1.0, and the 118 bytes that fill the header to 128.
  constexpr std::string_view kStart("\x93NUMPY\x01\x00\x76\x00", 10);
  const std::string header =
      fmt("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{})}}",
          kNumpyTypes.at(static_cast<size_t>(array.dtype())), join(array.sizes()), array.rank() == 1 ? "," : "");
  return fmt("{}{:<117}\n", kStart, header).append(array.bytes());
}

std::string npz_bytes(const std::map<std::string, Tensor>& arrays) {
  std::map<std::string, Bytes> entries;
  for (const auto& [name, array] : arrays) entries.emplace(name + std::string(kSuffix), npy_bytes(array));
  return zip_bytes(entries);
}

}  // namespace voxport
