// A book in EPUB 2 or 3.
#pragma once

#include "base/bytes.h"
#include "base/monitor.h"
#include "text/spoken/document.h"

namespace voxport {

// Its text in reading order. The chapters are the first two levels of its table of contents, or else its files. Throws
// if it is encrypted or damaged, or if the files that are read unpack to more than `max_bytes`.
Document read_epub(const Bytes& file, uint64_t max_bytes, const Monitor& monitor);

}  // namespace voxport
