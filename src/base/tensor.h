// A dense row-major array. Copies share their elements.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace voxport {

enum class DType : uint8_t { f32, f16, bf16, f64, i64, i32, i16, i8, u8, boolean };

std::string_view name_of(DType dtype);
size_t size_of(DType dtype);
bool is_float(DType dtype);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  if constexpr (std::is_same_v<T, double>) return DType::f64;
  if constexpr (std::is_same_v<T, int64_t>) return DType::i64;
  if constexpr (std::is_same_v<T, int32_t>) return DType::i32;
  if constexpr (std::is_same_v<T, int16_t>) return DType::i16;
  if constexpr (std::is_same_v<T, int8_t>) return DType::i8;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::u8;
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
}

using Sizes = std::vector<int64_t>;

// Throws on a negative size or a product past 2^48, so sizes taken from a file need no other check.
int64_t element_count(const Sizes& sizes);
// As in "[2, 3]".
std::string to_string(const Sizes& sizes);

class Tensor {
 public:
  Tensor() = default;
  static Tensor zeros(DType dtype, Sizes sizes);
  static Tensor uninitialized(DType dtype, Sizes sizes);
  // Elements that stay where they are, unless they are misaligned. They must not be written to.
  static Tensor view(DType dtype, Sizes sizes, const Bytes& bytes);
  // Elements that `owner` keeps alive.
  static Tensor adopt(DType dtype, Sizes sizes, void* data, const std::shared_ptr<const void>& owner);

  template <class T>
  static Tensor of(std::span<const T> values, Sizes sizes) {
    return copy_of(dtype_of<T>(), std::move(sizes), values.data(), values.size_bytes());
  }
  template <class T>
  static Tensor of(const std::vector<T>& values) {
    return of<T>(values, {std::ssize(values)});
  }

  // False for a default-constructed tensor.
  explicit operator bool() const { return data_ != nullptr; }

  DType dtype() const { return dtype_; }
  const Sizes& sizes() const { return sizes_; }
  // A negative axis counts from the end.
  int64_t size(int axis) const { return sizes_.at(axis < 0 ? sizes_.size() + axis : axis); }
  int rank() const { return static_cast<int>(sizes_.size()); }
  int64_t count() const { return element_count(sizes_); }

  char* data() const { return data_.get(); }
  std::string_view bytes() const { return {data(), count() * size_of(dtype_)}; }

  // Throws unless T is the element type.
  template <class T>
  std::span<T> values() const {
    expect(dtype_of<std::remove_const_t<T>>());
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(count())};
  }

  // These three share the elements.
  Tensor reshaped(Sizes sizes) const;
  Tensor rows(int64_t first, int64_t count) const;
  Tensor row(int64_t index) const;

  // This tensor if it has that type already. Floats round to nearest even; to an integer, towards zero and into its
  // range, with 0 for NaN.
  Tensor to(DType dtype) const;
  // The last two axes swapped.
  Tensor transposed() const;

 private:
  static Tensor copy_of(DType dtype, Sizes sizes, const void* data, size_t byte_count);
  void expect(DType dtype) const;

  DType dtype_ = DType::f32;
  Sizes sizes_;
  std::shared_ptr<char> data_;
};

}  // namespace voxport
