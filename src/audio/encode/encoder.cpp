#include "audio/encode/encoder.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>

#include "audio/encode/aac_encoder.h"
#include "audio/resampler.h"
#include "base/error.h"

namespace voxport {
namespace {

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// libsndfile cannot write a WAV header for an unknown length.
class PcmEncoder final : public AudioEncoder {
 public:
  PcmEncoder(bool has_header, int rate, ByteSink sink) : has_header_(has_header), rate_(rate), sink_(std::move(sink)) {
    if (has_header_) sink_.append(wav_header(kUnknownSize));
  }

  void write(std::span<const int16_t> samples) override {
    sink_.append({reinterpret_cast<const char*>(samples.data()), samples.size_bytes()});
    size_ += samples.size_bytes();
  }

  void finish() override {
    if (has_header_ && sink_.overwrite) sink_.overwrite(0, wav_header(size_));
  }

 private:
  // Also stands for 4 GiB and more.
  static constexpr uint64_t kUnknownSize = UINT32_MAX;

  std::string wav_header(uint64_t size) const {
    const auto u32 = [](uint64_t value) { return little_endian(static_cast<uint32_t>(std::min(value, kUnknownSize))); };
    const auto u16 = little_endian<uint16_t>;
    // Integer samples, one channel, samples and bytes in a second, then bytes and bits in a sample.
    const std::string format = u16(1) + u16(1) + u32(rate_) + u32(2 * rate_) + u16(2) + u16(16);
    return "RIFF" + u32(size + 36) + "WAVEfmt " + u32(format.size()) + format + "data" + u32(size);
  }

  bool has_header_;
  uint64_t rate_;
  ByteSink sink_;
  uint64_t size_ = 0;
};

// The least and the most kilobits in a second. libsndfile's level of compression runs from the most to the least.
std::pair<int, int> bitrate_range(AudioFormat format, int rate) {
  if (format == AudioFormat::opus) return {6, 256};
  if (format == AudioFormat::aac) return {8, 6 * rate / 1000};
  if (rate >= 32000) return {32, 320};
  return {8, rate >= 16000 ? 160 : 64};
}

double compression_level(AudioFormat format, int rate, int kilobits) {
  const auto [least, most] = bitrate_range(format, rate);
  // The library rounds down, and takes no level of 1 for MP3.
  return std::max((most - kilobits - 0.01) / (most - least), 0.0);
}

class SndfileEncoder final : public AudioEncoder {
 public:
  SndfileEncoder(AudioFormat format, int code, int rate, std::optional<int> kilobits, ByteSink sink)
      : name_(audio_format_names()[static_cast<size_t>(format)]), sink_(std::move(sink)) {
    SF_VIRTUAL_IO io{.get_filelen = [](void* user) { return self(user).size_; },
                     .seek = [](sf_count_t offset, int whence, void* user) { return self(user).seek(offset, whence); },
                     .read = [](void*, sf_count_t, void*) -> sf_count_t { return 0; },
                     .write =
                         [](const void* bytes, sf_count_t count, void* user) {
                           self(user).put({static_cast<const char*>(bytes), static_cast<size_t>(count)});
                           return count;
                         },
                     .tell = [](void* user) { return self(user).position_; }};
    SF_INFO info{.samplerate = rate, .channels = 1, .format = code};
    sound_.reset(sf_open_virtual(&io, SFM_WRITE, &info, this));
    if (!sound_) fail("cannot make {} at {} Hz: {}", name_, rate, sf_strerror(nullptr));
    if (format == AudioFormat::opus) {
      // A page is held back until it is full, by default for a second.
      double milliseconds = 200;
      sf_command(sound_.get(), SFC_SET_OGG_PAGE_LATENCY_MS, &milliseconds, sizeof milliseconds);
    }
    if (format != AudioFormat::mp3 && !kilobits) return;
    // 0.63 is 64 kbit/s at 16 to 24 kHz.
    double level = kilobits ? compression_level(format, rate, *kilobits) : 0.63;
    sf_command(sound_.get(), SFC_SET_COMPRESSION_LEVEL, &level, sizeof level);
    if (format != AudioFormat::mp3) return;
    // At a constant rate, players find the length without the header that a stream cannot have.
    int mode = SF_BITRATE_MODE_CONSTANT;
    sf_command(sound_.get(), SFC_SET_BITRATE_MODE, &mode, sizeof mode);
  }

  // Audio that was not finished must not get an ending.
  ~SndfileEncoder() override {
    abandoned_ = true;
    sound_.reset();
  }

  void write(std::span<const int16_t> samples) override {
    // Vorbis keeps what it is given at once on the stack.
    constexpr size_t kBlock = 4096;
    for (size_t at = 0; at < samples.size(); at += kBlock) {
      const auto count = static_cast<sf_count_t>(std::min(kBlock, samples.size() - at));
      const bool written = sf_write_short(sound_.get(), &samples[at], count) == count;
      if (failure_) std::rethrow_exception(failure_);
      if (!written) fail("cannot encode {}: {}", name_, sf_strerror(sound_.get()));
    }
  }

  void finish() override {
    const int status = sf_close(sound_.release());
    if (failure_) std::rethrow_exception(failure_);
    if (status != SF_ERR_NO_ERROR) fail("cannot encode {}: {}", name_, sf_error_number(status));
  }

 private:
  static SndfileEncoder& self(void* user) { return *static_cast<SndfileEncoder*>(user); }

  sf_count_t seek(sf_count_t offset, int whence) {
    if (whence != SEEK_SET) offset += whence == SEEK_END ? size_ : position_;
    return position_ = offset;
  }

  // Exceptions cannot pass through the library.
  void put(std::string_view bytes) {
    if (failure_ || abandoned_) return;
    try {
      const auto old = static_cast<size_t>(std::clamp<sf_count_t>(size_ - position_, 0, std::ssize(bytes)));
      if (old > 0 && sink_.overwrite) sink_.overwrite(position_, bytes.substr(0, old));
      if (old < bytes.size()) sink_.append(bytes.substr(old));
      position_ += std::ssize(bytes);
      size_ = std::max(size_, position_);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  std::string_view name_;
  ByteSink sink_;
  sf_count_t position_ = 0;
  sf_count_t size_ = 0;
  std::exception_ptr failure_;
  bool abandoned_ = false;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
};

class ResamplingEncoder final : public AudioEncoder {
 public:
  ResamplingEncoder(int from_rate, int to_rate, std::unique_ptr<AudioEncoder> encoder)
      : resampler_(from_rate, to_rate), encoder_(std::move(encoder)) {}

  void write(std::span<const int16_t> samples) override {
    if (samples.empty()) return;
    std::vector<float> floats(samples.size());
    std::ranges::transform(samples, floats.begin(), [](int16_t sample) { return static_cast<float>(sample) / 32768; });
    encoder_->write(to_pcm16(resampler_.convert(floats)));
  }

  void finish() override {
    encoder_->write(to_pcm16(resampler_.finish()));
    encoder_->finish();
  }

 private:
  Resampler resampler_;
  std::unique_ptr<AudioEncoder> encoder_;
};

int opus_rate(int rate) {
  for (const int candidate : {8000, 12000, 16000, 24000}) {
    if (rate <= candidate) return candidate;
  }
  return 48000;
}

std::unique_ptr<AudioEncoder> open_format(AudioFormat format, int rate, std::optional<int> kilobits, ByteSink sink) {
  const auto compressed = [&](int container, int codec) {
    return std::make_unique<SndfileEncoder>(format, container + codec, rate, kilobits, std::move(sink));
  };
  if (format == AudioFormat::flac) return compressed(SF_FORMAT_FLAC, SF_FORMAT_PCM_16);
  if (format == AudioFormat::ogg) return compressed(SF_FORMAT_OGG, SF_FORMAT_VORBIS);
  if (format == AudioFormat::opus) return compressed(SF_FORMAT_OGG, SF_FORMAT_OPUS);
  if (format == AudioFormat::mp3) return compressed(SF_FORMAT_MPEG, SF_FORMAT_MPEG_LAYER_III);
  if (format == AudioFormat::aac) return open_aac_encoder(rate, kilobits.value_or(kUsualAacKilobits), std::move(sink));
  return std::make_unique<PcmEncoder>(format == AudioFormat::wav, rate, std::move(sink));
}

}  // namespace

const std::vector<std::string_view>& audio_format_names() {
  static const std::vector<std::string_view> kNames = {"wav", "flac", "ogg", "mp3", "pcm", "opus", "aac"};
  return kNames;
}

std::optional<AudioFormat> audio_format(std::string_view name) {
  const std::vector<std::string_view>& names = audio_format_names();
  const auto found = std::ranges::find(names, ascii_lower(name));
  if (found == names.end()) return std::nullopt;
  return static_cast<AudioFormat>(found - names.begin());
}

void check_bitrate(AudioFormat format, int rate, int kilobits) {
  const std::string_view name = audio_format_names()[static_cast<size_t>(format)];
  if (format != AudioFormat::mp3 && format != AudioFormat::opus && format != AudioFormat::aac)
    fail_option("bitrate", "{} has no bit rate to set; `bitrate` is for mp3, opus, aac and m4b", name);
  if (const auto [least, most] = bitrate_range(format, rate); kilobits < least || kilobits > most)
    fail_option("bitrate", "at {} Hz, {} takes a `bitrate` from {} to {} kbit/s, not {}", rate, name, least, most,
                kilobits);
}

std::vector<int16_t> to_pcm16(std::span<const float> samples) {
  std::vector<int16_t> result(samples.size());
  std::ranges::transform(samples, result.begin(), [](float sample) {
    return static_cast<int16_t>(std::isnan(sample) ? 0 : std::lrint(std::clamp(sample * 32768, -32768.0F, 32767.0F)));
  });
  return result;
}

std::unique_ptr<AudioEncoder> AudioEncoder::open(AudioFormat format, int rate, ByteSink sink,
                                                 const EncoderOptions& options) {
  const int wanted = options.rate.value_or(format == AudioFormat::opus ? opus_rate(rate) : rate);
  std::unique_ptr<AudioEncoder> encoder = open_format(format, wanted, options.kilobits, std::move(sink));
  if (wanted == rate) return encoder;
  return std::make_unique<ResamplingEncoder>(rate, wanted, std::move(encoder));
}

}  // namespace voxport
