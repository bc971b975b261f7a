// A model for a runtime that has its network built in, and needs only named tensors.
#pragma once

#include <map>

#include "graph/precision.h"
#include "graph/value.h"

namespace voxport {

struct TableTensor {
  std::string name;
  // A constant. Floats are given the precision of the file, and integers stay as they are.
  Value values;
  // The lowest at which the runtime reads it.
  Precision lowest = Precision::fp32;
};

struct TensorTable {
  // The name of the format that it is for.
  std::string_view format;
  // What the names of its files start with.
  std::string name;
  // What the format keeps before the tensors; each has only some of these.
  std::string architecture;
  std::vector<int64_t> header;
  std::vector<std::string> tokens;
  std::vector<TableTensor> tensors;
  // Files to go beside the table's, by what is added to that one's name.
  std::map<std::string, std::string> sidecars;
};

}  // namespace voxport
