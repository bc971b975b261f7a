#include "audio/decode/decoder.h"

#include <algorithm>

#include "audio/decode/ebml.h"
#include "audio/decode/pipe_splitter.h"
#include "base/os/file_status.h"

namespace voxport {
namespace {

using Kind = JoinFinder::Section::Kind;

// Enough to tell the format by.
constexpr size_t kStartBytes = 512;

class OneTrack final : public MediaFile {
 public:
  explicit OneTrack(std::unique_ptr<Decoder> decoder)
      : duration_(decoder->info().duration), decoder_(std::move(decoder)) {}

  double duration() const override { return duration_; }
  std::unique_ptr<Decoder> open(size_t /*track*/) override { return std::move(decoder_); }

 private:
  double duration_;
  std::unique_ptr<Decoder> decoder_;
};

class OneFile final : public AudioInput {
 public:
  OneFile(std::unique_ptr<Decoder> decoder, bool live)
      : file_(std::make_unique<OneTrack>(std::move(decoder))), live_(live) {}

  bool live() const override { return live_; }
  std::unique_ptr<MediaFile> next() override { return std::move(file_); }

 private:
  std::unique_ptr<MediaFile> file_;
  bool live_;
};

std::string start_after_tags(const FileRange& file) {
  for (int64_t offset = 0;;) {
    std::string start = file.peek(offset, kStartBytes);
    const uint64_t tag = id3_tag_bytes(start);
    if (tag == 0) return start;
    offset += static_cast<int64_t>(tag);
  }
}

// libsndfile would read only the first.
bool has_several_ogg_streams(std::string_view start) {
  constexpr std::string_view kFirstPage("OggS\0\2", 6);
  return start.starts_with(kFirstPage) && start.find(kFirstPage, 1) != std::string_view::npos;
}

bool is_mp3_in_wav(std::string_view start) {
  return start.starts_with("RIFF") && start.size() >= 22 && start.substr(12, 4) == "fmt " && start[20] == 0x55 &&
         start[21] == 0;
}

// Its decoder stops by itself, so that reading a short range of a long file need not search all of it.
bool is_flac_of_known_length(std::string_view start) {
  constexpr uint64_t kCountBits = (uint64_t{1} << 36U) - 1;
  return start.starts_with("fLaC") && start.size() >= 26 && (big_endian(start.substr(18, 8)) & kCountBits) > 0;
}

std::unique_ptr<Decoder> open_with_library(const FileRange& file) {
  const std::string start = start_after_tags(file);
  // libsndfile would let its MPEG decoder print.
  if (starts_with_mp3_frame(start)) return open_with_mpg123(file);
  return has_several_ogg_streams(start) || is_mp3_in_wav(start) ? nullptr : open_with_sndfile(file);
}

class RegularFile final : public AudioInput {
 public:
  RegularFile(const Descriptor& file, const Monitor& monitor) : rest_(file), monitor_(&monitor) {
    require(rest_.size() > 0, "the file is empty");
  }

  std::unique_ptr<MediaFile> next() override {
    if (std::exchange(end_unknown_, false)) take_file();
    if (rest_.size() == 0) return nullptr;
    if (is_flac_of_known_length(rest_.peek(0, kStartBytes))) {
      std::unique_ptr<Decoder> decoder = open_with_sndfile(rest_);
      end_unknown_ = decoder != nullptr;
      if (decoder) return std::make_unique<OneTrack>(std::move(decoder));
    }
    const auto [file, stale] = take_file();
    std::unique_ptr<Decoder> decoder = stale ? open_plain_wav(file, *monitor_) : open_with_library(file);
    if (decoder) return std::make_unique<OneTrack>(std::move(decoder));
    return open_with_ffmpeg(file, stale, *monitor_);
  }

 private:
  struct Extent {
    int64_t end;
    int64_t next;  // Where the following file starts.
    bool stale;
  };

  // The first file of the rest, and whether its header is stale.
  std::pair<FileRange, bool> take_file() {
    Extent extent = measure(JoinFinder(rest_.size()));
    // Or it was cut off, and its header counts the start of the next file.
    if (extent.stale) extent = measure(JoinFinder());
    const FileRange file = rest_.slice(0, extent.end);
    rest_ = rest_.slice(extent.next, rest_.size());
    return {file, extent.stale};
  }

  Extent measure(JoinFinder finder) const {
    constexpr size_t kFewBytes = 4096;
    constexpr size_t kManyBytes = 1 << 18;
    int64_t position = 0;
    int64_t content_end = 0;
    std::string block;
    std::string_view unseen;
    size_t block_bytes = kFewBytes;
    for (bool wants_more = true; position < rest_.size();) {
      if (wants_more) {
        monitor_->throw_if_cancelled();
        unseen = block = rest_.peek(position, block_bytes);
        require(block.size() == block_bytes || position + std::ssize(block) == rest_.size(), "it shrank meanwhile");
      }
      const JoinFinder::Section section = finder.next(unseen, position + std::ssize(unseen) == rest_.size());
      if (section.kind == Kind::join) break;
      position += static_cast<int64_t>(std::min<uint64_t>(section.bytes, rest_.size() - position));
      if (section.kind == Kind::content) content_end = position;
      wants_more = section.kind == Kind::wait || section.bytes >= unseen.size();
      block_bytes = section.bytes > unseen.size() ? kFewBytes : kManyBytes;
      unseen.remove_prefix(std::min<uint64_t>(section.bytes, unseen.size()));
    }
    // A WAV file may describe its samples after them.
    return {finder.is_wav() && !finder.stale() ? position : content_end, position, finder.stale()};
  }

  FileRange rest_;
  const Monitor* monitor_;
  bool end_unknown_ = false;  // Of the file at the start of the rest, which has been handed out.
};

class Pipe final : public AudioInput {
 public:
  Pipe(const Descriptor& pipe, const Monitor& monitor)
      : splitter_(std::make_shared<PipeSplitter>(pipe)), monitor_(&monitor) {}

  bool live() const override { return true; }

  std::unique_ptr<MediaFile> next() override {
    if (std::exchange(started_, true) && !splitter_->next_file(*monitor_)) return nullptr;
    // This reader stays at the start, which is thereby kept for the others.
    const PipeBuffer::Reader anchor = splitter_->reader();
    const std::string start(PipeBuffer(splitter_->reader(), *monitor_).peek(12));
    require(!start.empty(), "it is empty");
    // ffmpeg would first read seconds of it to be sure of the format.
    if (auto decoder = open_plain_wav(*splitter_, *monitor_)) return std::make_unique<OneTrack>(std::move(decoder));
    return open_with_ffmpeg(splitter_, starts_with_wav(start), *monitor_);
  }

 private:
  std::shared_ptr<PipeSplitter> splitter_;
  const Monitor* monitor_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<AudioInput> open_input(const Descriptor& input, const Monitor& monitor) {
  if (is_regular_file(input)) return std::make_unique<RegularFile>(input, monitor);
  return std::make_unique<Pipe>(input, monitor);
}

std::unique_ptr<AudioInput> input_of(std::unique_ptr<Decoder> decoder, bool live) {
  return std::make_unique<OneFile>(std::move(decoder), live);
}

}  // namespace voxport
