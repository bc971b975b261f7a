// A package's weight.bin: a header, then for each tensor a record and its elements, all on 64-byte boundaries.
#pragma once

#include <map>

#include "base/monitor.h"
#include "graph/value.h"

namespace voxport::coreml {

// How a program refers to the file.
constexpr std::string_view kWeightFileName = "@model_path/weights/weight.bin";

class WeightWriter {
 public:
  WeightWriter();

  // Returns the offset that the constant's record will have.
  uint64_t add(const Value& constant);
  // Makes one weight at a time.
  void write(const fs::path& file, std::string_view task, Monitor& monitor) const;

 private:
  std::vector<Value> constants_;
  uint64_t size_;
};

class WeightReader {
 public:
  // Checks the header and every record, and reads no weights.
  explicit WeightReader(const Bytes& bytes);

  // A lazy constant. Throws unless a record starts at `offset` and has this type and size.
  Value constant_at(uint64_t offset, DType dtype, const Sizes& sizes, std::string name) const;

 private:
  struct Blob {
    uint32_t type;
    Bytes elements;
  };
  std::map<uint64_t, Blob> blobs_;
};

}  // namespace voxport::coreml
