// Memory that comes straight from the system. It is unmapped when the last copy of its pointer goes.
#pragma once

#include <memory>

#include "base/os/descriptor.h"

namespace voxport {

// The first `size` bytes of a file, read-only. `size` is not 0. Errors start with `doing`.
std::shared_ptr<const void> map_pages(const Descriptor& file, size_t size, std::string_view doing);
// Takes the pages that hold this part of a mapped file out of resident memory. They are read again when touched.
void evict_pages(std::string_view mapped);

// Throws std::bad_alloc.
std::shared_ptr<void> allocate_pages(size_t size);

}  // namespace voxport
