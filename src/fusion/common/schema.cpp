#include "fusion/common/schema.h"

#include <algorithm>

#include "base/error.h"

namespace voxport::fusion {
namespace {

template <class T>
const T& attribute_named(const op::Foreign::Attributes& values, std::string_view name) {
  const auto found = std::ranges::find_if(values, [&](const auto& entry) { return entry.first == name; });
  require(found != values.end(), "there is no attribute {}", name);
  const T* value = std::get_if<T>(&found->second);
  require(value != nullptr, "the attribute {} has the wrong type", name);
  return *value;
}

void check_attribute(const Schema::Attribute& attribute, const op::Foreign::Attributes& values) {
  const auto check_range = [&](int64_t number) {
    require(number >= attribute.least && number <= attribute.most, "expected {} to be from {} to {}, found {}",
            attribute.name, attribute.least, attribute.most, number);
  };
  switch (attribute.type) {
    case Schema::Attribute::Type::integer:
      check_range(attribute_named<int64_t>(values, attribute.name));
      break;
    case Schema::Attribute::Type::real:
      attribute_named<float>(values, attribute.name);
      break;
    case Schema::Attribute::Type::list: {
      const auto& numbers = attribute_named<Sizes>(values, attribute.name);
      require(numbers.size() == attribute.length, "expected {} numbers in {}, found {}", attribute.length,
              attribute.name, numbers.size());
      std::ranges::for_each(numbers, check_range);
      break;
    }
  }
}

}  // namespace

size_t Schema::position(std::string_view input) const {
  const auto found = std::ranges::find(inputs, input, &Input::name);
  require(found != inputs.end(), "{} has no input {}", name, input);
  return found - inputs.begin();
}

void Schema::check(const op::Foreign::Attributes& values) const {
  with_context(name, [&] {
    for (const Attribute& attribute : attributes) check_attribute(attribute, values);
    require(values.size() == attributes.size(), "expected {} attributes, found {}", attributes.size(), values.size());
  });
}

Value Schema::node(const NamedValues& operands, op::Foreign::Attributes values, Shape shape, std::string scope) const {
  check(values);
  std::vector<Value> placed(inputs.size());
  for (const auto& [input, value] : operands) placed[position(input)] = value;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    require(placed[i] || !input.required, "{} needs its input {}", name, input.name);
    if (placed[i] && input.dtype && placed[i].dtype() != input.dtype)
      fail("{} takes {} as its input {}, not {}", name, name_of(*input.dtype), input.name, placed[i].describe());
  }
  return {op::Foreign{kDomain, name, std::move(values)}, std::move(placed), output, std::move(shape), std::move(scope)};
}

Attributes::Attributes(const Schema& schema, op::Foreign::Attributes values) : values_(std::move(values)) {
  schema.check(values_);
}

int64_t Attributes::integer(std::string_view name) const { return attribute_named<int64_t>(values_, name); }
float Attributes::real(std::string_view name) const { return attribute_named<float>(values_, name); }
const Sizes& Attributes::list(std::string_view name) const { return attribute_named<Sizes>(values_, name); }

}  // namespace voxport::fusion
