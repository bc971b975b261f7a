// MP3, through the library that libsndfile itself uses. Called directly it can be kept quiet, and it reads to the end
// of a file whose length is only an estimate.

#include <mpg123.h>

#include "audio/decode/decoder.h"

namespace voxport {
namespace {

class Mpg123Decoder final : public Decoder {
 public:
  explicit Mpg123Decoder(FileRange file) : file_(std::move(file)) {}

  bool open() {
    mpg123_handle* handle = handle_.get();
    if (handle == nullptr) return false;
    mpg123_param(handle, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_SKIP_ID3V2, 0);
    mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0);
    mpg123_replace_reader_handle(
        handle,
        [](void* file, void* into, size_t count) -> ssize_t {
          return static_cast<FileRange*>(file)->try_read(into, count);
        },
        [](void* file, off_t offset, int whence) -> off_t {
          return static_cast<FileRange*>(file)->seek(offset, whence);
        },
        nullptr);
    long rate = 0;
    int encoding = 0;
    if (mpg123_open_handle(handle, &file_) != MPG123_OK ||
        mpg123_getformat(handle, &rate, &info_.channels, &encoding) != MPG123_OK || encoding != MPG123_ENC_FLOAT_32) {
      return false;
    }
    // Later frames of another rate or channel count are converted to these.
    mpg123_format_none(handle);
    mpg123_format(handle, rate, info_.channels, encoding);
    info_.rate = static_cast<int>(rate);
    const auto length = std::max<int64_t>(0, mpg123_length(handle));
    info_.duration = static_cast<double>(length) / info_.rate;
    // The length is exact if the encoder left its tag, which also holds the delay.
    long delay = -1;
    if (mpg123_getstate(handle, MPG123_ENC_DELAY, &delay, nullptr) == MPG123_OK && delay >= 0) promised_ = length;
    return true;
  }

  StreamInfo info() const override { return info_; }

  size_t read(std::span<float> into) override {
    size_t bytes = 0;
    while (bytes == 0 && (status_ == MPG123_OK || status_ == MPG123_NEW_FORMAT)) {
      status_ = mpg123_read(handle_.get(), into.data(), into.size_bytes(), &bytes);
    }
    file_.check();
    const size_t frames = bytes / (sizeof(float) * info_.channels);
    position_ += static_cast<int64_t>(frames);
    return frames;
  }

  bool seek(int64_t frame) override {
    if (static_cast<double>(frame) >= info_.duration * info_.rate) return false;
    if (mpg123_seek(handle_.get(), frame, SEEK_SET) < 0) return false;
    position_ = frame;
    return true;
  }

  std::string damage() const override {
    constexpr int64_t kSlackFrames = 2304;
    if (position_ + kSlackFrames < promised_) return fmt("its header promises {:.1f} s", info_.duration);
    return status_ == MPG123_DONE ? "" : mpg123_strerror(handle_.get());
  }

 private:
  FileRange file_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_{mpg123_new(nullptr, nullptr), mpg123_delete};
  StreamInfo info_;
  int64_t promised_ = 0;
  int64_t position_ = 0;
  int status_ = MPG123_OK;
};

}  // namespace

std::unique_ptr<Decoder> open_with_mpg123(const FileRange& file) {
  auto decoder = std::make_unique<Mpg123Decoder>(file);
  return decoder->open() ? std::move(decoder) : nullptr;
}

}  // namespace voxport
