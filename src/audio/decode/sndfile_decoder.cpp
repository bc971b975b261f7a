// WAV, AIFF, FLAC, Ogg and the other formats of libsndfile.

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "audio/decode/decoder.h"

namespace voxport {
namespace {

// A line of libsndfile's log such as "data : 64000 (should be 31956)".
bool reports_missing_bytes(std::string_view line, int container) {
  constexpr std::array kChunks{"riff :", "rifx :", "riff size :", "form :", "data :", "data size", "ssnd :"};
  // These formats log a line for the samples themselves. If only the total is short, only metadata is missing.
  const bool tells_samples = container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX || container == SF_FORMAT_AIFF;
  if (tells_samples && !line.starts_with("data") && !line.starts_with("ssnd")) return false;
  constexpr std::string_view kMarker = "(should be";
  // Many writers count the header in the size too.
  constexpr int64_t kSlack = 44;

  const size_t marker = line.find(kMarker);
  const size_t colon = line.rfind(':', marker);
  if (marker == std::string_view::npos || colon == std::string_view::npos || !line.ends_with(')')) return false;
  if (std::ranges::none_of(kChunks, [&](const char* chunk) { return line.starts_with(chunk); })) return false;
  line.remove_suffix(1);
  const auto claimed = parse_integer(trim(line.substr(colon + 1, marker - colon - 1)));
  const auto found = parse_integer(trim(line.substr(marker + kMarker.size())));
  return claimed && found && *claimed < kLeastPlaceholderSize && *claimed > *found + kSlack;
}

Placement placement_of(int position) {
  switch (position) {
    case SF_CHANNEL_MAP_CENTER:
    case SF_CHANNEL_MAP_FRONT_CENTER:
      return Placement::centre;
    case SF_CHANNEL_MAP_LEFT:
    case SF_CHANNEL_MAP_RIGHT:
    case SF_CHANNEL_MAP_FRONT_LEFT:
    case SF_CHANNEL_MAP_FRONT_RIGHT:
      return Placement::front;
    case SF_CHANNEL_MAP_LFE:
      return Placement::low_frequency;
    default:
      return Placement::surround;
  }
}

class SndfileDecoder final : public Decoder {
 public:
  explicit SndfileDecoder(FileRange file) : file_(std::move(file)) {
    // Given a name, libsndfile would guess from its extension; given a descriptor, some versions close it on failure.
    SF_VIRTUAL_IO io{
        .get_filelen = [](void* user) { return self(user).file_.size(); },
        .seek = [](sf_count_t offset, int whence, void* user) { return self(user).file_.seek(offset, whence); },
        .read = [](void* into, sf_count_t count, void* user) -> sf_count_t {
          return std::max<int64_t>(0, self(user).file_.try_read(into, static_cast<size_t>(count)));
        },
        .tell = [](void* user) { return self(user).file_.seek(0, SEEK_CUR); }};
    // Opening writes to libsndfile's globals.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    sound_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
    file_.check();
  }

  // A recorder that was interrupted leaves a header that counts no frames, with all of them after it.
  bool usable() const {
    constexpr sf_count_t kMaxHeaderBytes = 4200;
    return sound_ && (info_.frames > 0 || file_.size() <= kMaxHeaderBytes);
  }

  StreamInfo info() const override {
    return {info_.samplerate, info_.channels, knows_length() ? static_cast<double>(info_.frames) / info_.samplerate : 0,
            layout()};
  }

  size_t read(std::span<float> into) override {
    // Another file may follow the last frame.
    const sf_count_t wanted = std::min<sf_count_t>(std::ssize(into) / info_.channels, info_.frames - position_);
    const sf_count_t frames = sf_readf_float(sound_.get(), into.data(), wanted);
    file_.check();
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR && error_.empty()) error_ = sf_strerror(sound_.get());
    position_ += frames;
    return static_cast<size_t>(frames);
  }

  bool seek(int64_t frame) override {
    if (!knows_length() || frame >= info_.frames || sf_seek(sound_.get(), frame, SEEK_SET) != frame) return false;
    position_ = frame;
    return true;
  }

  std::string damage() const override {
    if (knows_length() && position_ < info_.frames) return fmt("its header promises {:.1f} s", info().duration);
    if (!error_.empty()) return error_;
    // Where libsndfile trims its count of frames to what is there, only its log tells.
    std::array<char, 4096> buffer{};
    sf_command(sound_.get(), SFC_GET_LOG_INFO, buffer.data(), buffer.size());
    const std::string log = ascii_lower(buffer.data());
    for (const std::string_view line : split(log, '\n')) {
      if (reports_missing_bytes(trim(line), container())) return "it is shorter than its header says";
      if (line.find("lacks an end-of-stream") != std::string_view::npos ||
          line.find("ended unexpectedly") != std::string_view::npos) {
        return "its last page is missing";
      }
    }
    return {};
  }

 private:
  static SndfileDecoder& self(void* user) { return *static_cast<SndfileDecoder*>(user); }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  bool knows_length() const { return info_.frames != SF_COUNT_MAX; }

  Layout layout() const {
    if (container() == SF_FORMAT_FLAC) return flac_layout(info_.channels);
    if (container() == SF_FORMAT_OGG) return vorbis_layout(info_.channels);
    std::vector<int> positions(info_.channels);
    const auto bytes = static_cast<int>(std::span(positions).size_bytes());
    if (info_.channels < 3 || sf_command(sound_.get(), SFC_GET_CHANNEL_MAP_INFO, positions.data(), bytes) != SF_TRUE) {
      return layout_of_mask(0, info_.channels);
    }
    Layout layout(positions.size());
    std::ranges::transform(positions, layout.begin(), placement_of);
    return layout;
  }

  FileRange file_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  sf_count_t position_ = 0;
  std::string error_;
};

}  // namespace

std::unique_ptr<Decoder> open_with_sndfile(const FileRange& file) {
  auto decoder = std::make_unique<SndfileDecoder>(file);
  return decoder->usable() ? std::move(decoder) : nullptr;
}

}  // namespace voxport
