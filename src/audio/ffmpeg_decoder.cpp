// Every other format, through the ffmpeg program. It gets the open file as its standard input, never a name, and
// answers with a Sun AU stream: a short header with the rate and the channel count, then big-endian floats.

#include <algorithm>
#include <array>

#include "audio/pcm.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/system.h"
#include "base/text_file.h"

namespace voxport {
namespace {

// The formats that hold their own sound. Left out are those that name other files or addresses (concat, hls, dash,
// imf, sdp, image2), and ffmpeg has no way to forbid just them.
constexpr const char* kSelfContainedFormats =
    "aa,aac,ac3,act,aea,aiff,amr,amrnb,amrwb,ape,asf,au,avi,avr,bink,caf,dhav,dsf,dss,dts,dtshd,dv,eac3,flac,flv,gxf,"
    "iamf,iff,ilbc,ircam,ivr,lc3,live_flv,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nsv,"
    "nut,nuv,ogg,oma,pvf,qcp,qoa,rm,shn,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wtv,wv,xwma";

std::vector<std::string> ffmpeg_arguments(bool seekable) {
  const std::string line =
      fmt("-nostdin -hide_banner -nostats -loglevel level+info -protocol_whitelist {} -format_whitelist {} -i {} "
          "-vn -sn -dn -map_metadata -1 -c:a pcm_f32be -flush_packets {} -f au pipe:1",
          seekable ? "file" : "pipe", kSelfContainedFormats, seekable ? "file:/dev/stdin" : "pipe:0", seekable ? 0 : 1);
  const std::vector<std::string_view> words = split(line, ' ');
  return {words.begin(), words.end()};
}

uint32_t from_big_endian(uint32_t word) { return __builtin_bswap32(word); }

template <class Range>
std::span<char> as_chars(Range& range) {
  return {reinterpret_cast<char*>(range.data()), std::span(range).size_bytes()};
}

// What ffmpeg says about its input.
class Log {
 public:
  void add(std::string_view line) {
    if (const auto clock = after(line, "[info]   Duration: "); clock && duration_ == 0) {
      for (const std::string_view field : split(clock->substr(0, clock->find(',')), ':')) {
        duration_ = (60 * duration_) + parse_number(field).value_or(0);
      }
    }
    std::optional<std::string_view> error = after(line, "[error] ");
    if (!error) error = after(line, "[fatal] ");
    // The loader's complaints, and those of whatever else VOXPORT_FFMPEG names, have no level.
    if (!error && !tagged_ && line.find("] ") == std::string_view::npos) error = line;
    tagged_ = tagged_ || line.starts_with('[');
    if (error) add_error(repair_utf8(trim(*error)));
  }

  double duration() const { return duration_; }
  std::string errors() const { return join(errors_, "; "); }

  std::string explain_failure() const {
    const std::string text = errors();
    if (after(text, "not on whitelist")) return "it is a playlist, or some other file that holds no sound of its own";
    if (after(text, "does not contain any stream")) return fmt("it has no sound (ffmpeg: {})", errors_.front());
    return fmt("it is not audio or video, or it is damaged (ffmpeg: {})", text);
  }

 private:
  static std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
    const size_t found = text.find(marker);
    if (found == std::string_view::npos) return std::nullopt;
    return text.substr(found + marker.size());
  }

  void add_error(std::string error) {
    constexpr size_t kMaxErrors = 3;
    // These repeat an earlier line, under a name that the user never gave.
    if (error.starts_with("Error opening") && !errors_.empty()) return;
    if (errors_.size() < kMaxErrors && std::ranges::count(errors_, error) == 0) errors_.push_back(std::move(error));
  }

  double duration_ = 0;
  bool tagged_ = false;
  std::vector<std::string> errors_;
};

class FfmpegDecoder final : public Decoder {
 public:
  // `pipe` is null for a file, and otherwise what `input` belongs to.
  FfmpegDecoder(const Descriptor& input, std::unique_ptr<PipeRelay> pipe, const Monitor& monitor)
      : monitor_(&monitor),
        pipe_(std::move(pipe)),
        process_(find_ffmpeg(), ffmpeg_arguments(/*seekable=*/!pipe_), input,
                 [this](std::string_view line) { log_.add(line); }),
        bytes_([this](std::span<char> into) { return process_.read_available(into, *monitor_); }, monitor) {
    // Magic, header size, data size, encoding, rate, channels.
    std::array<uint32_t, 6> header{};
    if (process_.read(as_chars(header), monitor) < sizeof header) {
      const int status = process_.wait(monitor);
      require(!log_.errors().empty(), "ffmpeg ended with status {} and gave no sound", status);
      fail("{}", log_.explain_failure());
    }
    std::ranges::transform(header, header.begin(), from_big_endian);
    constexpr uint32_t kMagic = 0x2E736E64;
    constexpr uint32_t kMaxHeaderBytes = 4096;
    require(header[0] == kMagic && header[1] >= sizeof header && header[1] <= kMaxHeaderBytes,
            "{} does not answer as ffmpeg does", find_ffmpeg());
    std::string annotation(header[1] - sizeof header, '\0');
    process_.read(annotation, monitor);
    info_ = {static_cast<int>(header[4]), static_cast<int>(header[5]), log_.duration(), pipe_ != nullptr};
    format_.channels = header[5];
  }

  StreamInfo info() const override { return info_; }

  bool ready(size_t frames) override { return bytes_.ready(frames * format_.frame_bytes()); }

  size_t read(std::span<float> into) override {
    const size_t frames = read_pcm(bytes_, format_, into);
    if (frames == 0) status_ = process_.wait(*monitor_);
    return frames;
  }

  std::string damage() const override {
    if (const std::string errors = log_.errors(); !errors.empty()) return "ffmpeg: " + errors;
    return status_ == 0 ? "" : fmt("ffmpeg ended with status {}", status_);
  }

 private:
  const Monitor* monitor_;
  Log log_;
  std::unique_ptr<PipeRelay> pipe_;
  Process process_;
  PipeBuffer bytes_;
  PcmFormat format_{.kind = PcmFormat::Kind::big_endian_floating, .sample_bytes = sizeof(float)};
  StreamInfo info_;
  int status_ = 0;
};

}  // namespace

fs::path find_ffmpeg() {
  if (const auto named = environment("VOXPORT_FFMPEG")) {
    if (is_program(*named)) return *named;
    if (const auto found = find_program(*named)) return *found;
    fail("this format needs the ffmpeg program, and VOXPORT_FFMPEG names {}, which is not a program", *named);
  }
  if (const auto found = find_program("ffmpeg")) return *found;
  const std::optional<fs::path> own = installed_file("ffmpeg");
  require(own && is_program(*own),
          "formats other than WAV, FLAC, MP3 and Ogg need the ffmpeg program; install it "
          "(apt install ffmpeg, brew install ffmpeg) or set VOXPORT_FFMPEG to its path");
  return *own;
}

std::unique_ptr<Decoder> open_with_ffmpeg(const Descriptor& file, const Monitor& monitor) {
  return std::make_unique<FfmpegDecoder>(file, nullptr, monitor);
}

std::unique_ptr<Decoder> open_with_ffmpeg(std::unique_ptr<PipeRelay> pipe, const Monitor& monitor) {
  const Descriptor& input = pipe->output();
  return std::make_unique<FfmpegDecoder>(input, std::move(pipe), monitor);
}

}  // namespace voxport
