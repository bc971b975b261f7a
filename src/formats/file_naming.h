// Where a bundle's graph files lie and what they are called, for a runtime that has rules of its own.
#pragma once

#include <string>

#include "graph/precision.h"

namespace voxport {

struct FileNaming {
  // One level below the bundle's own folder; empty for that.
  std::string_view folder;
  // What a precision adds to a graph's name. Null for the format's own way.
  std::string_view (*precision_suffix)(Precision precision) = nullptr;
  // What is added to the name of a graph's file to name the weights that do not fit into it.
  std::string_view data_suffix = ".data";
};

}  // namespace voxport
