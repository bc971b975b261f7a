// Reading what a C caller passes: structs of any release, strings, lists, and the options that many functions share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "voxport/voxport.h"

namespace voxport::c {

// Copies as much of the struct at `given` as both releases know into `known`, and returns the size that it claims.
size_t copy_known_fields(const void* given, void* known, size_t known_size, std::string_view name);

// All zero for null.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name) {
  Struct known{};
  if (given != nullptr) copy_known_fields(given, &known, sizeof known, name);
  return known;
}

// The caller's elements are as far apart as its own release made them.
template <class Struct>
std::vector<Struct> read_array(const Struct* given, size_t count, std::string_view name) {
  if (given == nullptr && count > 0) fail_usage("the {} is null", name);
  std::vector<Struct> known;
  const auto* next = reinterpret_cast<const char*>(given);
  while (known.size() < count) {
    const size_t size = copy_known_fields(next, &known.emplace_back(), sizeof(Struct), name);
    if (size != known[0].size) fail_usage("each {} of an array must have the same size", name);
    next += size;
  }
  return known;
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail_usage("the argument '{}' is null", name);
  return pointer;
}

// Makes a result null, as it must be after a failure.
template <class T>
void clear(T* result) {
  if (result != nullptr) *result = {};
}

inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }
fs::path required_path(const char* path, std::string_view name);
std::vector<std::string> list_of(const char* const* list);

template <class T>
std::optional<T> unless_zero(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

int within(int64_t value, int least, int most, std::string_view name);

}  // namespace voxport::c
