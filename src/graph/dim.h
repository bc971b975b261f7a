// The size of an axis: a number, or an expression over the named axes of a graph's inputs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace voxport {

// A polynomial over named axes and floored quotients, kept in one canonical form so that equal sizes compare equal.
class Dim {
 public:
  // A named axis, or floor(numerator / divisor) with a numerator that is never negative.
  struct Factor {
    std::string text;
    std::shared_ptr<const Dim> numerator;
    int64_t divisor = 1;

    bool operator==(const Factor& other) const { return text == other.text; }
    auto operator<=>(const Factor& other) const { return text <=> other.text; }
  };
  // Sorted products of factors, with their coefficients. The empty product is the constant term.
  using Terms = std::map<std::vector<Factor>, int64_t>;

  Dim(int64_t size = 0);
  static Dim named(std::string name);

  bool is_fixed() const;
  // Throws unless fixed.
  int64_t fixed() const;
  int64_t evaluate(const std::map<std::string, int64_t>& axes) const;
  const Terms& terms() const { return terms_; }
  std::string text() const;

  bool operator==(const Dim& other) const = default;
  friend Dim operator+(Dim left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right) { return left + right * -1; }
  // Rounds down.
  friend Dim operator/(const Dim& numerator, int64_t divisor);

 private:
  void add(const std::vector<Factor>& factors, int64_t coefficient);

  Terms terms_;
};

using Shape = std::vector<Dim>;

Shape shape_of(const Sizes& sizes);
// Throws unless every axis is fixed.
Sizes fixed_sizes(const Shape& shape);
std::string to_string(const Shape& shape);

}  // namespace voxport
