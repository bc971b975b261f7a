// Every other format, through the ffmpeg program. It gets the open file as its standard input, never a name. One
// process describes the file and decodes it; only a file with several audio tracks needs another for each.

#include <algorithm>

#include "audio/decode/ffmpeg_log.h"
#include "audio/decode/matroska_stream.h"
#include "audio/decode/pipe_splitter.h"
#include "audio/ffmpeg.h"
#include "base/os/process.h"

namespace voxport {
namespace {

// The formats that hold their own sound. Left out are those that name other files or addresses (concat, hls, dash,
// imf, sdp, image2), and ffmpeg has no way to forbid just them.
constexpr const char* kSelfContainedFormats =
    "aa,aac,ac3,act,aea,aiff,amr,amrnb,amrwb,ape,asf,au,avi,avr,bink,caf,dhav,dsf,dss,dts,dtshd,dv,eac3,flac,flv,gxf,"
    "iamf,iff,ilbc,ircam,ivr,lc3,live_flv,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nsv,"
    "nut,nuv,ogg,oma,pvf,qcp,qoa,rm,shn,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wtv,wv,xwma";

// Added to the timestamps, since Matroska has no negative ones.
constexpr int kLeadSeconds = 1000;

// A file or a pipe.
struct Origin {
  std::optional<FileRange> file;
  std::shared_ptr<PipeSplitter> pipe;
  bool endless_wav = false;
};

std::string input_options(const Origin& origin) {
  if (!origin.file) return "-protocol_whitelist pipe -i pipe:0";
  // In a transport stream the sound may start long after the picture. ffmpeg looks no further than it has to.
  const std::string_view probing = "-analyzeduration 600M -probesize 64M";
  if (origin.file->is_whole_file()) return fmt("{} -protocol_whitelist file -i file:/dev/stdin", probing);
  return fmt("{} -protocol_whitelist file,subfile -i subfile,,start,{},end,{},,:file:/dev/stdin", probing,
             origin.file->start(), origin.file->start() + origin.file->size());
}

// Without -copyts, ffmpeg would take late starts and long gaps out of a transport stream.
std::vector<std::string> ffmpeg_arguments(const Origin& origin, std::optional<int64_t> stream) {
  return ffmpeg_words(
      fmt("-nostdin -hide_banner -nostats -loglevel level+info -copyts -guess_layout_max 2 -format_whitelist {} {}{} "
          "{} -map_metadata -1 -map_chapters -1 -c:a pcm_f32le -output_ts_offset {} {} -write_crc32 0 "
          "-f matroska pipe:1",
          kSelfContainedFormats, origin.endless_wav ? "-f wav -ignore_length 1 " : "", input_options(origin),
          stream ? fmt("-map 0:{}", *stream) : "-vn -sn -dn", kLeadSeconds,
          origin.pipe ? "-flush_packets 1 -cluster_time_limit 0" : "-flush_packets 0"));
}

// Where /dev/stdin is a duplicate and not the file opened anew, ffmpeg starts from our position.
const Descriptor& rewound(const FileRange& range) {
  range.file().rewind();
  return range.file();
}

class FfmpegDecoder final : public Decoder {
 public:
  // Without a `stream`, ffmpeg chooses one.
  FfmpegDecoder(const Origin& origin, std::optional<int64_t> stream, const Monitor& monitor)
      : monitor_(&monitor),
        feeder_(origin.pipe ? std::make_unique<Feeder>(origin.pipe->reader()) : nullptr),
        process_(find_ffmpeg(), ffmpeg_arguments(origin, stream),
                 origin.file ? rewound(*origin.file) : feeder_->output(),
                 [this](std::string_view line) { log_.add(line); }),
        output_({[this](std::span<char> into) { return process_.read_available(into, *monitor_); }, monitor}),
        started_(output_.read_header()),
        clock_(output_.rate(), output_.channels()) {
    if (!started_) {
      const int status = wait();
      require(!was_killed(status) && !log_.errors().empty(), "ffmpeg {} and gave no sound", ending(status));
      return;
    }
    const auto& streams = log_.streams();
    const auto own = stream ? streams.find(*stream) : streams.begin();
    layout_ = layout_of_name(own == streams.end() ? "" : own->second.layout, output_.channels());
    // A start just before 0 is the encoder's delay, which the decoder has taken out.
    start_ = log_.start();
    if (start_ && *start_ > -1) start_ = std::max(*start_, 0.0);
  }

  const FfmpegLog& log() const { return log_; }
  void require_sound() const {
    if (!started_) throw Undecodable(log_.explain_failure());
  }

  StreamInfo info() const override { return {output_.rate(), output_.channels(), log_.duration(), layout_}; }

  bool ready(size_t frames) override {
    while (std::cmp_less(clock_.frames(), frames) && !output_.ended()) {
      if (std::optional<Packet> packet = output_.next()) {
        packet->time -= kLeadSeconds;
        if (!start_) start_ = packet->time;
        packet->time -= *start_;
        clock_.add(std::move(*packet));
      } else if (output_.ended()) {
        finish();
      } else {
        if (feeder_) clock_.flush();
        return false;
      }
    }
    return true;
  }

  size_t read(std::span<float> into) override {
    while (!ready(into.size() / output_.channels())) {
    }
    return clock_.read(into);
  }

  std::string damage() const override {
    const std::string errors = log_.errors();
    return errors.empty() ? "" : "ffmpeg: " + errors;
  }

  std::optional<ClockJump> jump() const override { return clock_.jump(); }

 private:
  // ffmpeg catches the gentler signals, and then ends with 255. Its other statuses above 128 are error codes.
  static bool was_killed(int status) { return status == 255 || (status > 128 && status < 128 + 32); }

  static std::string ending(int status) {
    return fmt("{} with status {}", was_killed(status) ? "was stopped or crashed" : "ended", status);
  }

  int wait() {
    const int status = process_.wait(*monitor_);
    if (feeder_) feeder_->check();
    return status;
  }

  // Past damage ffmpeg reads on and ends with 0. Any other status means that there was more to read.
  void finish() {
    const int status = wait();
    const std::string errors = log_.errors();
    require(status == 0, "ffmpeg {} before the end of the sound{}", ending(status),
            errors.empty() ? "" : fmt(" ({})", errors));
    clock_.flush();
  }

  const Monitor* monitor_;
  FfmpegLog log_;
  std::unique_ptr<Feeder> feeder_;
  Process process_;
  MatroskaStream output_;
  bool started_;
  PacketClock clock_;
  Layout layout_;
  std::optional<double> start_;
};

class FfmpegFile final : public MediaFile {
 public:
  FfmpegFile(Origin origin, const Monitor& monitor)
      : origin_(std::move(origin)),
        monitor_(&monitor),
        anchor_(origin_.pipe ? origin_.pipe->reader() : nullptr),
        only_(std::make_unique<FfmpegDecoder>(origin_, std::nullopt, monitor)),
        duration_(only_->log().duration()) {
    for (const auto& [index, stream] : only_->log().streams()) {
      streams_.push_back(index);
      tracks_.push_back(stream.track);
    }
    if (tracks_.size() > 1) {
      only_.reset();
    } else {
      only_->require_sound();
      tracks_.resize(1);
    }
  }

  std::vector<TrackInfo> tracks() const override { return tracks_; }
  double duration() const override { return duration_; }

  std::unique_ptr<Decoder> open(size_t track) override {
    if (only_) return std::move(only_);
    auto decoder = std::make_unique<FfmpegDecoder>(origin_, streams_.at(track), *monitor_);
    decoder->require_sound();
    return decoder;
  }

 private:
  Origin origin_;
  const Monitor* monitor_;
  PipeBuffer::Reader anchor_;  // Keeps the start of a pipe for the tracks that are yet to be opened.
  std::unique_ptr<FfmpegDecoder> only_;
  double duration_;
  std::vector<int64_t> streams_;
  std::vector<TrackInfo> tracks_;
};

}  // namespace

std::unique_ptr<MediaFile> open_with_ffmpeg(const FileRange& file, bool endless_wav, const Monitor& monitor) {
  return std::make_unique<FfmpegFile>(Origin{.file = file, .endless_wav = endless_wav}, monitor);
}

std::unique_ptr<MediaFile> open_with_ffmpeg(const std::shared_ptr<PipeSplitter>& pipe, bool endless_wav,
                                            const Monitor& monitor) {
  return std::make_unique<FfmpegFile>(Origin{.pipe = pipe, .endless_wav = endless_wav}, monitor);
}

}  // namespace voxport
