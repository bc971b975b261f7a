#include "base/os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "base/error.h"

namespace voxport {
namespace {

std::shared_ptr<void> own_mapping(void* address, size_t size) {
  return {address, [size](void* start) { munmap(start, size); }};
}

}  // namespace

std::shared_ptr<const void> map_pages(const Descriptor& file, size_t size, std::string_view doing) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) fail_with_errno(doing);
  return own_mapping(address, size);
}

void evict_pages(std::string_view mapped) {
  const auto into_page = reinterpret_cast<uintptr_t>(mapped.data()) % static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(mapped.data()) - into_page, mapped.size() + into_page, MADV_DONTNEED);
}

std::shared_ptr<void> allocate_pages(size_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  return own_mapping(address, size);
}

}  // namespace voxport
