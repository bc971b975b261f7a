#include "graph/dim.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/error.h"

namespace voxport {
namespace {

int64_t floor_divide(int64_t numerator, int64_t divisor) {
  return (numerator / divisor) - (numerator % divisor < 0 ? 1 : 0);
}

int64_t checked_product(int64_t left, int64_t right) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(left, right, &product), "the size {} x {} is too large", left, right);
  return product;
}

}  // namespace

Dim::Dim(int64_t size) { add({}, size); }

Dim Dim::named(std::string name) {
  Dim dim;
  dim.add({{.text = std::move(name)}}, 1);
  return dim;
}

void Dim::add(const std::vector<Factor>& factors, int64_t coefficient) {
  if ((terms_[factors] += coefficient) == 0) terms_.erase(factors);
}

bool Dim::is_fixed() const { return terms_.empty() || terms_.rbegin()->first.empty(); }

int64_t Dim::fixed() const {
  if (!is_fixed()) fail("expected a fixed size, found {}", text());
  return terms_.empty() ? 0 : terms_.begin()->second;
}

int64_t Dim::evaluate(const std::map<std::string, int64_t>& axes) const {
  int64_t sum = 0;
  for (const auto& [factors, coefficient] : terms_) {
    int64_t product = coefficient;
    for (const Factor& factor : factors) {
      product *= factor.numerator ? factor.numerator->evaluate(axes) / factor.divisor : axes.at(factor.text);
    }
    sum += product;
  }
  return sum;
}

std::string Dim::text() const {
  std::string text;
  for (const auto& [factors, coefficient] : std::views::reverse(terms_)) {
    std::vector<std::string> parts;
    if (std::abs(coefficient) != 1 || factors.empty()) parts.push_back(std::to_string(std::abs(coefficient)));
    for (const Factor& factor : factors) parts.push_back(factor.text);
    if (coefficient < 0 || !text.empty()) text += coefficient < 0 ? '-' : '+';
    text += join(parts, "*");
  }
  return text.empty() ? "0" : text;
}

Dim operator+(Dim left, const Dim& right) {
  for (const auto& [factors, coefficient] : right.terms_) left.add(factors, coefficient);
  return left;
}

Dim operator*(const Dim& left, const Dim& right) {
  Dim product;
  for (const auto& [left_factors, left_coefficient] : left.terms_) {
    for (const auto& [right_factors, right_coefficient] : right.terms_) {
      std::vector<Dim::Factor> factors;
      std::ranges::merge(left_factors, right_factors, std::back_inserter(factors));
      product.add(factors, checked_product(left_coefficient, right_coefficient));
    }
  }
  return product;
}

Dim operator/(const Dim& numerator, int64_t divisor) {
  require(divisor > 0, "cannot divide a size by {}", divisor);
  // Whole multiples of the divisor move outside the quotient.
  Dim whole;
  Dim rest;
  int64_t common = divisor;
  for (const auto& [factors, coefficient] : numerator.terms_) {
    const int64_t multiple = floor_divide(coefficient, divisor);
    whole.add(factors, multiple);
    rest.add(factors, coefficient - (multiple * divisor));
    if (!factors.empty()) common = std::gcd(common, coefficient);
  }
  if (rest.is_fixed()) return whole;
  if (common > 1) return whole + rest / common / (divisor / common);

  // floor((floor(a / m) + b) / n) is floor((a + m b) / (m n)).
  for (const auto& [factors, coefficient] : rest.terms_) {
    if (coefficient != 1 || factors.size() != 1 || !factors[0].numerator) continue;
    Dim others = rest;
    others.add(factors, -1);
    return whole + (*factors[0].numerator + others * factors[0].divisor) / checked_product(divisor, factors[0].divisor);
  }
  const std::string inner = rest.terms_.size() > 1 ? "(" + rest.text() + ")" : rest.text();
  whole.add({{fmt("floor({}/{})", inner, divisor), std::make_shared<const Dim>(rest), divisor}}, 1);
  return whole;
}

Shape shape_of(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

Sizes fixed_sizes(const Shape& shape) {
  Sizes sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.fixed());
  return sizes;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> texts;
  for (const Dim& dim : shape) texts.push_back(dim.text());
  return fmt("[{}]", join(texts));
}

}  // namespace voxport
