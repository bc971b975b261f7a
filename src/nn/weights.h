// A scope of a checkpoint's tensors. Each layer is handed its scope and asks for what it needs, with the shape that
// the config implies.
#pragma once

#include <memory>
#include <string>

#include "checkpoint/checkpoint.h"
#include "graph/value.h"

namespace voxport {

class Weights {
 public:
  // The root scope. All scopes that come from it share one record of what was asked for.
  explicit Weights(const Checkpoint& checkpoint);

  Weights operator[](std::string_view name) const;
  Weights operator[](int64_t index) const { return (*this)[std::to_string(index)]; }

  // Whether there is a tensor or a scope of this name.
  bool has(std::string_view name) const;
  // As lazy f32, and the same value every time. Throws if it is missing, has another shape or is not of floats.
  Value tensor(std::string_view name, const Sizes& sizes) const;
  // The same in the checkpoint's own type: a large table, of which few rows are read, needs no converting.
  Value unconverted(std::string_view name, const Sizes& sizes) const;
  // What `make` gave when this name was first asked for, so that graphs can share a weight made of others.
  Value derived(std::string_view name, const std::function<Value()>& make) const;
  // For the few sizes that no config states.
  const Sizes& sizes(std::string_view name) const;

  // Lets a tensor or a scope be there without being used: buffers, or what only training needs.
  void ignore(std::string_view name) const;
  // Throws if a tensor was neither asked for nor ignored: the config describes another network.
  void check_all_used() const;

 private:
  struct Record;
  const StoredTensor& stored(const std::string& name) const;

  std::shared_ptr<Record> record_;
  std::string prefix_;
};

}  // namespace voxport
