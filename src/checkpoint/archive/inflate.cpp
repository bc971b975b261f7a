#include "checkpoint/archive/inflate.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/os/system.h"

namespace voxport {
namespace {

// Weights shrink to a half at best; the allowance is for small files full of zeros.
constexpr uint64_t kMaxRatio = 20;
constexpr uint64_t kAllowance = 100'000'000;
constexpr uint64_t kInputStep = 4U << 20U;
constexpr uint64_t kOutputStep = 256U << 10U;

Bytes step_at(const Bytes& bytes, uint64_t offset) {
  return bytes.slice(offset, std::min(kInputStep, bytes.size() - offset)).transient();
}

class Inflater {
 public:
  enum class Wrapping : uint8_t { none, gzip };

  Inflater(Bytes packed, Wrapping wrapping) : packed_(std::move(packed)), wrapping_(wrapping) {
    require(inflateInit2(&stream_, wrapping == Wrapping::gzip ? MAX_WBITS + 16 : -MAX_WBITS) == Z_OK, "out of memory");
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  uint64_t consumed() const { return fed_ - stream_.avail_in; }

  // The next bytes, valid until the next call; empty at the end.
  std::string_view next() {
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = kOutputStep;
    while (!ended_ && stream_.avail_out > 0) advance();
    return {output_.data(), kOutputStep - stream_.avail_out};
  }

 private:
  void advance() {
    if (stream_.avail_in == 0) {
      input_ = step_at(packed_, fed_);
      fed_ += input_.size();
      stream_.next_in = reinterpret_cast<const Bytef*>(input_.data());
      stream_.avail_in = input_.size();
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_OK) return;
    require(status != Z_BUF_ERROR, "its compressed data ends early; the file is truncated: download or copy it again");
    require(status == Z_STREAM_END, "its compressed data is corrupt ({})", stream_.msg ? stream_.msg : zError(status));
    // Parallel compressors write one gzip stream after another.
    ended_ = wrapping_ == Wrapping::none || !is_gzip(packed_.slice(consumed(), packed_.size() - consumed()));
    if (!ended_) inflateReset(&stream_);
  }

  Bytes packed_;
  Wrapping wrapping_;
  z_stream stream_{};
  Bytes input_;
  std::string output_ = std::string(kOutputStep, '\0');
  uint64_t fed_ = 0;
  bool ended_ = false;
};

}  // namespace

void check_unpacked_size(uint64_t unpacked, uint64_t packed) {
  if (unpacked <= kAllowance + (kMaxRatio * packed)) return;
  fail("it unpacks to more than the limit of {} plus {} times its own size; if you trust it, unpack it yourself",
       format_bytes(kAllowance), kMaxRatio);
}

Bytes inflate_exactly(const Bytes& packed, uint64_t size) {
  Inflater inflater(packed, Inflater::Wrapping::none);
  std::string content;
  content.reserve(size);
  for (auto part = inflater.next(); !part.empty() && content.size() <= size; part = inflater.next()) content += part;
  require(content.size() == size, "it does not unpack to the {} bytes that it claims; the file is corrupt", size);
  return Bytes(std::move(content));
}

bool is_gzip(const Bytes& file) { return file.view().starts_with("\x1F\x8B\x08"); }

Bytes gunzip(const Bytes& file, Monitor& monitor) {
  const fs::path folder = voxport_cache_folder();
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot make the folder {} to unpack into: {}; set VOXPORT_CACHE to another", folder,
          error.message());
  const std::string doing = fmt("cannot write a temporary file in {}", folder);
  const Descriptor unpacked = Descriptor::temporary(folder, doing);
  uint64_t size = 0;

  Inflater inflater(file, Inflater::Wrapping::gzip);
  const auto report = [&](uint64_t done) {
    monitor.progress("unpacking", static_cast<double>(done), static_cast<double>(file.size()), Monitor::Unit::bytes);
  };
  for (std::string_view part = inflater.next(); !part.empty(); part = inflater.next()) {
    monitor.throw_if_cancelled();
    size += part.size();
    check_unpacked_size(size, file.size());
    unpacked.write(part, doing);
    if (inflater.consumed() < file.size()) report(inflater.consumed());
  }
  report(file.size());
  return Bytes::map(unpacked, folder / "(unpacked)");
}

std::string gunzip_start(const Bytes& file, size_t count) {
  Inflater inflater(file, Inflater::Wrapping::gzip);
  std::string start;
  while (start.size() < count) {
    const std::string_view part = inflater.next();
    if (part.empty()) break;
    start += part;
  }
  return start;
}

// With libdeflate: zlib's checksum is several times slower, and would take a good part of an export's time.
uint32_t crc32_of(const Bytes& bytes, const Monitor& monitor, uint32_t sum) {
  for (uint64_t offset = 0; offset < bytes.size(); offset += kInputStep) {
    monitor.throw_if_cancelled();
    const Bytes step = step_at(bytes, offset);
    sum = libdeflate_crc32(sum, step.data(), step.size());
  }
  return sum;
}

}  // namespace voxport
