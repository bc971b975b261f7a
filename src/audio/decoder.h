// The readers of file formats, behind one interface: interleaved frames at the file's own rate.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/monitor.h"

namespace voxport {

struct StreamInfo {
  int rate = 0;
  int channels = 0;
  double duration = 0;  // As far as it is known before decoding; else 0.
};

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual StreamInfo info() const = 0;
  // `into` holds whole frames. Returns how many were read, which is 0 only at the end.
  virtual size_t read(std::span<float> into) = 0;
  // Before the first read. False, having moved nowhere, if the frames before `frame` have to be read instead.
  virtual bool seek(int64_t /*frame*/) { return false; }
  // After the end: what was wrong with the file, if anything.
  virtual std::string damage() const { return {}; }
};

// Chooses among those below by the file's content.
std::unique_ptr<Decoder> open_decoder(const fs::path& file, const Monitor& monitor);

// These two return null for a file that they cannot read.
std::unique_ptr<Decoder> open_with_sndfile(const fs::path& file);
std::unique_ptr<Decoder> open_with_mpg123(const fs::path& file);
std::unique_ptr<Decoder> open_with_ffmpeg(const fs::path& file, const Monitor& monitor);

// VOXPORT_FFMPEG, else the one on the PATH, else the one that the build found. Throws, saying how to get it.
fs::path find_ffmpeg();

}  // namespace voxport
