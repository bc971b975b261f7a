// What the functions that build operations share.
#pragma once

#include "base/error.h"
#include "graph/value.h"

namespace voxport {

// Fails with `problem` and a description of each value that is present.
inline void check(bool condition, std::string_view problem, std::initializer_list<Value> values) {
  if (condition) return;
  std::vector<std::string> descriptions;
  for (const Value& value : values) {
    if (value) descriptions.push_back(value.describe());
  }
  fail("{}: found {}", problem, join(descriptions, " and "));
}

// "encoder.fc1" for the weight "encoder.fc1.weight".
inline std::string scope_of(const Value& weight) { return weight.name().substr(0, weight.name().rfind('.')); }

}  // namespace voxport
