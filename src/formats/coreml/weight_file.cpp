#include "formats/coreml/weight_file.h"

#include <array>

#include "base/files/output.h"
#include "formats/common.h"
#include "formats/coreml/program.h"

namespace voxport::coreml {
namespace {

constexpr uint64_t kAlignment = 64;
constexpr uint32_t kVersion = 2;
constexpr uint32_t kSentinel = 0xDEADBEEF;

struct Header {
  uint32_t count;
  uint32_t version;
  std::array<uint64_t, 7> reserved;
};

struct Record {
  uint32_t sentinel;
  uint32_t type;
  uint64_t size;
  uint64_t elements_offset;
  std::array<uint64_t, 5> reserved;
};

static_assert(sizeof(Header) == kAlignment && sizeof(Record) == kAlignment);

template <class Plain>
std::string_view bytes_of(const Plain& plain) {
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

uint64_t aligned(uint64_t offset) { return (offset + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

WeightWriter::WeightWriter() : size_(sizeof(Header)) {}

uint64_t WeightWriter::add(const Value& constant) {
  const uint64_t offset = aligned(size_);
  size_ = offset + sizeof(Record) + byte_size(constant);
  constants_.push_back(constant);
  return offset;
}

void WeightWriter::write(const fs::path& file, std::string_view task, Monitor& monitor) const {
  OutputFile output(file);
  output.write(bytes_of(Header{static_cast<uint32_t>(constants_.size()), kVersion}));
  for (const Value& constant : constants_) {
    monitor.throw_if_cancelled();
    const Tensor tensor = make_tensor(constant);
    output.align(kAlignment);
    output.write(bytes_of(Record{kSentinel, element_type(tensor.dtype()).in_weight_file, tensor.bytes().size(),
                                 output.size() + sizeof(Record)}));
    output.write(tensor.bytes());
    monitor.progress(task, static_cast<double>(output.size()), static_cast<double>(size_), Monitor::Unit::bytes);
  }
  output.finish();
}

WeightReader::WeightReader(const Bytes& bytes) {
  const auto header = bytes.read<Header>(0);
  require(header.version == kVersion, "expected version {}, found {}", kVersion, header.version);
  for (uint64_t offset = sizeof(Header); offset < bytes.size();) {
    const auto record = bytes.read<Record>(offset);
    require(record.sentinel == kSentinel, "the record at offset {} lacks its sentinel", offset);
    require(record.elements_offset == offset + sizeof(Record),
            "the elements of the record at offset {} lie at {}, not on the next {}-byte boundary", offset,
            record.elements_offset, kAlignment);
    blobs_[offset] = {record.type, bytes.slice(record.elements_offset, record.size)};
    offset = aligned(record.elements_offset + record.size);
  }
  require(blobs_.size() == header.count, "the header counts {} blobs, but there are {}", header.count, blobs_.size());
}

Value WeightReader::constant_at(uint64_t offset, DType dtype, const Sizes& sizes, std::string name) const {
  const auto found = blobs_.find(offset);
  require(found != blobs_.end(), "no blob of weight.bin starts at offset {}", offset);
  const Blob& blob = found->second;
  if (blob.type == 0 || blob.type != element_type(dtype).in_weight_file ||
      blob.elements.size() != element_count(sizes) * size_of(dtype)) {
    fail("the blob at offset {} of weight.bin has {} bytes of type {}, which is not {} {}", offset,
         blob.elements.size(), blob.type, name_of(dtype), to_string(sizes));
  }
  const auto make = [dtype, sizes, elements = blob.elements] {
    return Tensor::view(dtype, sizes, elements.transient());
  };
  return constant(dtype, sizes, make, std::move(name));
}

}  // namespace voxport::coreml
