// Going through a large mapped file with only a few megabytes of it resident.
#pragma once

#include <algorithm>
#include <functional>

#include "base/bytes.h"
#include "base/monitor.h"

namespace voxport {

// It can be cancelled between two pieces, so a small file is always read.
inline void read_in_pieces(const Bytes& bytes, const Monitor& monitor,
                           const std::function<void(std::string_view)>& take) {
  constexpr size_t kPieceBytes = 8U << 20U;
  for (size_t start = 0; start < bytes.size(); start += kPieceBytes) {
    if (start > 0) monitor.throw_if_cancelled();
    take(bytes.slice(start, std::min(kPieceBytes, bytes.size() - start)).transient().view());
  }
}

}  // namespace voxport
