#include "base/tensor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <new>

#include "base/error.h"
#include "base/half.h"
#include "base/lanes.h"
#include "base/os/pages.h"

namespace voxport {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr int64_t kMaxElements = int64_t{1} << 48;

struct DTypeFacts {
  std::string_view name;
  size_t size;
};
constexpr std::array<DTypeFacts, 10> kDTypes = {{{"f32", 4},
                                                 {"f16", 2},
                                                 {"bf16", 2},
                                                 {"f64", 8},
                                                 {"i64", 8},
                                                 {"i32", 4},
                                                 {"i16", 2},
                                                 {"i8", 1},
                                                 {"u8", 1},
                                                 {"bool", 1}}};

// Calls `visitor` with the tensor's data as a pointer to its element type.
template <class Visitor>
void visit_elements(const Tensor& tensor, const Visitor& visitor) {
  void* data = tensor.data();
  switch (tensor.dtype()) {
    case DType::f32:
      return visitor(static_cast<float*>(data));
    case DType::f16:
      return visitor(static_cast<Float16*>(data));
    case DType::bf16:
      return visitor(static_cast<BFloat16*>(data));
    case DType::f64:
      return visitor(static_cast<double*>(data));
    case DType::i64:
      return visitor(static_cast<int64_t*>(data));
    case DType::i32:
      return visitor(static_cast<int32_t*>(data));
    case DType::i16:
      return visitor(static_cast<int16_t*>(data));
    case DType::i8:
      return visitor(static_cast<int8_t*>(data));
    case DType::u8:
    case DType::boolean:
      return visitor(static_cast<uint8_t*>(data));
  }
}

// A plain cast is undefined for a float that the integer cannot hold.
template <class Integer>
Integer saturated(double number) {
  using Limits = std::numeric_limits<Integer>;
  if (number >= static_cast<double>(Limits::max())) return Limits::max();
  if (number <= static_cast<double>(Limits::min())) return Limits::min();
  return std::isnan(number) ? 0 : static_cast<Integer>(number);
}

template <class From, class To>
void convert(const From* from, To* to, int64_t count) {
  if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    using Step = std::conditional_t<std::is_class_v<From>, float, From>;
    for (int64_t i = 0; i < count; ++i) to[i] = saturated<To>(static_cast<Step>(from[i]));
  } else {
    using Step = std::conditional_t<std::is_class_v<From> || std::is_class_v<To>, float, To>;
    transform_in_lanes(from, to, count, [](From value) { return static_cast<To>(static_cast<Step>(value)); });
  }
}

// In tiles, so that both sides stay in the cache.
template <class T>
void transpose_matrix(const T* from, T* to, int64_t rows, int64_t columns) {
  constexpr int64_t kTile = 16;
  for (int64_t left = 0; left < columns; left += kTile) {
    const int64_t right = std::min(left + kTile, columns);
    for (int64_t top = 0; top < rows; top += kTile) {
      const int64_t bottom = std::min(top + kTile, rows);
      for (int64_t column = left; column < right; ++column) {
        for (int64_t row = top; row < bottom; ++row) to[(column * rows) + row] = from[(row * columns) + column];
      }
    }
  }
}

}  // namespace

std::string_view name_of(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).name; }
size_t size_of(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).size; }
bool is_float(DType dtype) { return dtype <= DType::f64; }

int64_t element_count(const Sizes& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMaxElements) {
      fail("no tensor can have the shape {}", to_string(sizes));
    }
  }
  return count;
}

std::string to_string(const Sizes& sizes) { return fmt("[{}]", join(sizes)); }

Tensor Tensor::uninitialized(DType dtype, Sizes sizes) {
  // glibc would keep blocks of up to 32 MB on its heap, where caches of changing sizes leave ever more holes.
  constexpr size_t kLeastMapped = size_t{1} << 20U;
  const size_t bytes = element_count(sizes) * size_of(dtype);
  if (bytes >= kLeastMapped) {
    const std::shared_ptr<void> pages = allocate_pages(bytes);
    return adopt(dtype, std::move(sizes), pages.get(), pages);
  }
  void* data = operator new(bytes, kAlignment);
  const std::shared_ptr<void> owner(data, [](void* memory) { operator delete(memory, kAlignment); });
  return adopt(dtype, std::move(sizes), data, owner);
}

Tensor Tensor::zeros(DType dtype, Sizes sizes) {
  Tensor tensor = uninitialized(dtype, std::move(sizes));
  std::fill_n(tensor.data(), tensor.bytes().size(), 0);
  return tensor;
}

Tensor Tensor::adopt(DType dtype, Sizes sizes, void* data, const std::shared_ptr<const void>& owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.sizes_ = std::move(sizes);
  tensor.data_ = std::shared_ptr<char>(owner, static_cast<char*>(data));
  return tensor;
}

Tensor Tensor::view(DType dtype, Sizes sizes, const Bytes& bytes) {
  const bool fits = bytes.size() > 0 && bytes.size() == element_count(sizes) * size_of(dtype);
  if (!fits || reinterpret_cast<uintptr_t>(bytes.data()) % size_of(dtype) != 0) {
    return copy_of(dtype, std::move(sizes), bytes.data(), bytes.size());
  }
  return adopt(dtype, std::move(sizes), const_cast<char*>(bytes.data()), std::make_shared<Bytes>(bytes));
}

Tensor Tensor::copy_of(DType dtype, Sizes sizes, const void* data, size_t byte_count) {
  if (byte_count != element_count(sizes) * size_of(dtype)) {
    fail("{} bytes are not a tensor of {} {}", byte_count, name_of(dtype), to_string(sizes));
  }
  Tensor tensor = uninitialized(dtype, std::move(sizes));
  std::copy_n(static_cast<const char*>(data), byte_count, tensor.data());
  return tensor;
}

void Tensor::expect(DType dtype) const {
  require(data_ != nullptr, "the tensor is empty");
  if (dtype != dtype_) fail("expected a tensor of {}, found one of {}", name_of(dtype), name_of(dtype_));
}

Tensor Tensor::reshaped(Sizes sizes) const {
  if (element_count(sizes) != count()) fail("cannot reshape {} to {}", to_string(sizes_), to_string(sizes));
  return adopt(dtype_, std::move(sizes), data(), data_);
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  require(first >= 0 && count >= 0 && count <= size(0) - first, "{} rows from row {} are not among {}", count, first,
          size(0));
  Sizes sizes = sizes_;
  sizes[0] = 1;
  char* start = data() + (first * element_count(sizes) * size_of(dtype_));
  sizes[0] = count;
  return adopt(dtype_, std::move(sizes), start, data_);
}

Tensor Tensor::row(int64_t index) const {
  Tensor tensor = rows(index, 1);
  tensor.sizes_.erase(tensor.sizes_.begin());
  return tensor;
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  require(dtype != DType::boolean, "numbers do not convert to bool");
  Tensor result = uninitialized(dtype, sizes_);
  visit_elements(*this,
                 [&](const auto* from) { visit_elements(result, [&](auto* to) { convert(from, to, count()); }); });
  return result;
}

Tensor Tensor::transposed() const {
  const int64_t rows = size(-2);
  const int64_t columns = size(-1);
  Sizes sizes = sizes_;
  std::swap(sizes[rank() - 2], sizes[rank() - 1]);
  Tensor result = uninitialized(dtype_, std::move(sizes));
  visit_elements(*this, [&]<class T>(const T* from) {
    for (int64_t start = 0; start < count(); start += rows * columns) {
      transpose_matrix(from + start, reinterpret_cast<T*>(result.data()) + start, rows, columns);
    }
  });
  return result;
}

}  // namespace voxport
