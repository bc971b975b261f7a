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
  // `rename` gives each tensor the name by which it will be asked for.
  explicit Weights(const Checkpoint& checkpoint, const std::function<std::string(std::string)>& rename = {});

  Weights operator[](std::string_view name) const;
  Weights operator[](int64_t index) const { return (*this)[std::to_string(index)]; }

  // Whether there is a tensor or a scope of this name.
  bool has(std::string_view name) const;
  // As lazy f32, and the same value every time. Throws if it is missing, has another shape or is not of floats. A
  // weight that PyTorch's weight norm stores as a direction and a gain is put together.
  Value tensor(std::string_view name, const Sizes& sizes) const;
  // The same in the checkpoint's own type: a large table, of which few rows are read, needs no converting.
  Value unconverted(std::string_view name, const Sizes& sizes) const;
  // What `make` gave when this name was first asked for, so that graphs can share a weight made of others.
  Value derived(std::string_view name, const std::function<Value()>& make) const;
  // For the few sizes that no config states.
  const Sizes& sizes(std::string_view name) const;
  // The same for one axis. Throws unless the tensor has it, and it is not empty.
  int64_t size(std::string_view name, size_t axis) const;
  // How many of the scopes 0, `step`, 2 `step`... there are.
  int64_t count(int64_t step = 1) const;

  // Lets a tensor or a scope be there without being used: buffers, or what only training needs.
  void ignore(std::string_view name) const;
  // Throws if a tensor was neither asked for nor ignored: the config describes another network.
  void check_all_used() const;

 private:
  struct Record;
  const StoredTensor& stored(const std::string& name) const;
  // The names of the gain and the direction, if that is how it is stored.
  std::optional<std::pair<std::string, std::string>> normed_parts(std::string_view name) const;

  std::shared_ptr<Record> record_;
  std::string prefix_;
};

}  // namespace voxport
