// Deflate and gzip, with a limit on what a small file may unpack to.
#pragma once

#include "base/bytes.h"
#include "base/monitor.h"

namespace voxport {

// Throws if an archive of `packed` bytes may not unpack to `unpacked` bytes.
void check_unpacked_size(uint64_t unpacked, uint64_t packed);

// A bare deflate stream of exactly `size` bytes, in memory.
Bytes inflate_exactly(const Bytes& packed, uint64_t size);

bool is_gzip(const Bytes& file);
// Unpacks into a nameless file in voxport's cache folder, and maps that. The space is freed with the last copy.
Bytes gunzip(const Bytes& file, Monitor& monitor);
// The first `count` bytes or a few more; all of them if there are fewer.
std::string gunzip_start(const Bytes& file, size_t count);

// `sum` is that of the bytes that came before. Leaves none of the pages in resident memory.
uint32_t crc32_of(const Bytes& bytes, const Monitor& monitor = {}, uint32_t sum = 0);

}  // namespace voxport
