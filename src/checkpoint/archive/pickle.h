// Python's pickles, protocols 2 to 5, read as plain data. No name is ever looked up and nothing is ever called: a call
// is only a value that records its callee's name and its arguments.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "base/bytes.h"

namespace voxport {

// Values refer to each other freely, in cycles too.
struct PickleValue {
  enum class Kind : uint8_t { none, boolean, integer, number, text, bytes, list, dict, global, object, persistent_id };
  using Entry = std::pair<const PickleValue*, const PickleValue*>;

  Kind kind = Kind::none;
  // For a dict, and for an object that was given items as one is: `items` are keys and values in turn.
  bool has_keys = false;
  int64_t integer = 0;
  double number = 0;
  // The content of text and bytes; "module.name" for a global, and for an object's class or function.
  std::string_view text;
  // Tuples and sets are lists here.
  std::vector<const PickleValue*> items;
  // What an object was made from, or a persistent id's content.
  const PickleValue* arguments = nullptr;
  const PickleValue* state = nullptr;

  // These give None for what is not there, so that they can be chained.
  const PickleValue& item(size_t index) const;
  const PickleValue& argument(size_t index) const;
  const PickleValue& operator[](std::string_view key) const;
  const PickleValue& attribute(std::string_view name) const;

  std::vector<Entry> entries() const;
};

// Owns every value, side by side, so that freeing them needs no recursion.
class Pickle {
 public:
  static constexpr size_t kMaxValues = 4'000'000;

  // Reads the one pickle at the start of `bytes`.
  explicit Pickle(Bytes bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  // How many of the bytes it took.
  uint64_t size() const { return size_; }
  const std::deque<PickleValue>& values() const { return values_; }
  const std::set<std::string>& globals() const { return globals_; }

 private:
  class Machine;

  Bytes bytes_;
  std::deque<PickleValue> values_;
  std::set<std::string> globals_;
  const PickleValue* root_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace voxport
