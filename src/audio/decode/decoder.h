// The readers of file formats, behind one interface. An input holds one file or several that were joined, a file holds
// tracks, and a decoder gives one track's interleaved frames at its own rate.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audio/decode/file_range.h"
#include "audio/decode/layout.h"
#include "base/monitor.h"

namespace voxport {

class PipeSplitter;

// A program that writes to a pipe cannot know the size, and puts 0 or at least this much in the header.
constexpr uint32_t kLeastPlaceholderSize = 0x7F00'0000;

struct StreamInfo {
  int rate = 0;
  int channels = 0;
  double duration = 0;  // As far as it is known before decoding; else 0.
  Layout layout;
};

// A step in the timestamps that was too large to be filled with silence.
struct ClockJump {
  double at = 0;
  double seconds = 0;
};

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual StreamInfo info() const = 0;
  // Waits briefly. True if that many frames can be read, or the end reached, without waiting for a live stream.
  virtual bool ready(size_t /*frames*/) { return true; }
  // `into` holds whole frames. Returns how many were read, which is 0 only at the end.
  virtual size_t read(std::span<float> into) = 0;
  // Before the first read. False, having moved nowhere, if the frames before `frame` have to be read instead.
  virtual bool seek(int64_t /*frame*/) { return false; }
  // After the end: what was wrong with the sound, if anything, and the first jump.
  virtual std::string damage() const { return {}; }
  virtual std::optional<ClockJump> jump() const { return std::nullopt; }
};

struct TrackInfo {
  std::string language;  // As the file spells it; may be empty.
  bool is_default = false;
};

// Thrown for what a file or a track holds, as opposed to a failure of the program that reads it.
struct Undecodable : Error {
  explicit Undecodable(const std::string& message) : Error(ErrorKind::failed, message) {}
};

class MediaFile {
 public:
  MediaFile() = default;
  MediaFile(const MediaFile&) = delete;
  MediaFile& operator=(const MediaFile&) = delete;
  virtual ~MediaFile() = default;

  // At least one.
  virtual std::vector<TrackInfo> tracks() const { return {{}}; }
  virtual double duration() const = 0;
  // Once for each, by its index. The decoder may outlive this.
  virtual std::unique_ptr<Decoder> open(size_t track) = 0;
};

class AudioInput {
 public:
  AudioInput() = default;
  AudioInput(const AudioInput&) = delete;
  AudioInput& operator=(const AudioInput&) = delete;
  virtual ~AudioInput() = default;

  // Whether the frames may come only as they are recorded.
  virtual bool live() const { return false; }
  // Once the file before and its decoders are gone. Null after the last, but never the first time.
  virtual std::unique_ptr<MediaFile> next() = 0;
};

// Chooses among the decoders below by the content. Keeps a duplicate of `input`, and reads a regular file from its
// start.
std::unique_ptr<AudioInput> open_input(const Descriptor& input, const Monitor& monitor);
std::unique_ptr<AudioInput> input_of(std::unique_ptr<Decoder> decoder, bool live);

// These return null for what they cannot read.
std::unique_ptr<Decoder> open_with_sndfile(const FileRange& file);
std::unique_ptr<Decoder> open_with_mpg123(const FileRange& file);
// A WAV file of plain numbers, whose samples are taken to go on to the end, whatever its header says.
std::unique_ptr<Decoder> open_plain_wav(const FileRange& file, const Monitor& monitor);
std::unique_ptr<Decoder> open_plain_wav(PipeSplitter& pipe, const Monitor& monitor);
// Signed 16-bit little-endian samples with no header, from where `input` stands.
std::unique_ptr<Decoder> open_raw(const Descriptor& input, int rate, int channels, const Monitor& monitor);

// An `endless_wav` is one to be read as open_plain_wav would.
std::unique_ptr<MediaFile> open_with_ffmpeg(const FileRange& file, bool endless_wav, const Monitor& monitor);
std::unique_ptr<MediaFile> open_with_ffmpeg(const std::shared_ptr<PipeSplitter>& pipe, bool endless_wav,
                                            const Monitor& monitor);

}  // namespace voxport
