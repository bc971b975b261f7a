// The readers of file formats, behind one interface: interleaved frames at the file's own rate.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "base/monitor.h"

namespace voxport {

class PipeRelay;

struct StreamInfo {
  int rate = 0;
  int channels = 0;
  double duration = 0;  // As far as it is known before decoding; else 0.
  bool live = false;    // The frames may come only as they are recorded.
};

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual StreamInfo info() const = 0;
  // Waits a moment. True if that many frames can be read, or the end reached, without waiting for a live stream.
  virtual bool ready(size_t /*frames*/) { return true; }
  // `into` holds whole frames. Returns how many were read, which is 0 only at the end.
  virtual size_t read(std::span<float> into) = 0;
  // Before the first read. False, having moved nowhere, if the frames before `frame` have to be read instead.
  virtual bool seek(int64_t /*frame*/) { return false; }
  // After the end: what was wrong with the file, if anything.
  virtual std::string damage() const { return {}; }
};

// Chooses among those below by the content. All keep a duplicate of `input`, and read a regular file from its start.
std::unique_ptr<Decoder> open_decoder(const Descriptor& input, const Monitor& monitor);

// These two return null for a file that they cannot read.
std::unique_ptr<Decoder> open_with_sndfile(const Descriptor& file);
std::unique_ptr<Decoder> open_with_mpg123(const Descriptor& file);
std::unique_ptr<Decoder> open_with_ffmpeg(const Descriptor& file, const Monitor& monitor);
std::unique_ptr<Decoder> open_with_ffmpeg(std::unique_ptr<PipeRelay> pipe, const Monitor& monitor);
std::unique_ptr<Decoder> open_pipe(const Descriptor& input, const Monitor& monitor);
// Signed 16-bit little-endian samples with no header, from where `input` stands.
std::unique_ptr<Decoder> open_raw(const Descriptor& input, int rate, int channels, const Monitor& monitor);

// VOXPORT_FFMPEG, else the one on the PATH, else the one that the build found. Throws, saying how to get it.
fs::path find_ffmpeg();

}  // namespace voxport
