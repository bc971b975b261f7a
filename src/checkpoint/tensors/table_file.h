// The files in which a runtime keeps a model as named tensors and a few settings, with no graph.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/stored_tensor.h"

namespace voxport {

struct TableFile {
  StoredTensors tensors;
  Config settings;
};

// Takes a file's fields in their order. Throws, and calls the file truncated, at one that is not all there.
class FieldReader {
 public:
  explicit FieldReader(Bytes file) : file_(std::move(file)) {}

  bool at_end() const { return offset_ == file_.size(); }
  Bytes bytes(uint64_t count) {
    if (count > file_.size() - offset_) {
      fail("it needs {} bytes from byte {} on, but has {} in all; the file is truncated: download or copy it again",
           count, offset_, file_.size());
    }
    offset_ += count;
    return file_.slice(offset_ - count, count);
  }
  template <class Number>
  Number number() {
    return bytes(sizeof(Number)).template read<Number>(0);
  }

 private:
  Bytes file_;
  uint64_t offset_ = 0;
};

}  // namespace voxport
