#include "audio/source.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "audio/track_choice.h"
#include "audio/track_reader.h"
#include "base/os/file_status.h"

namespace voxport {
namespace {

// Each is a process.
constexpr size_t kMaxTracks = 32;
// Among joined files.
constexpr int kMaxSoundlessFiles = 100;

class MemoryDecoder final : public Decoder {
 public:
  MemoryDecoder(std::span<const float> samples, int rate, int channels)
      : rest_(samples),
        info_{rate, channels, static_cast<double>(samples.size()) / std::max(channels, 1) / std::max(rate, 1)} {}

  StreamInfo info() const override { return info_; }

  size_t read(std::span<float> into) override {
    const size_t count = std::min(into.size(), rest_.size());
    std::ranges::copy(rest_.first(count), into.begin());
    rest_ = rest_.subspan(count);
    return count / info_.channels;
  }

 private:
  std::span<const float> rest_;
  StreamInfo info_;
};

void check_part(const std::string& name, const AudioRange& range, const AudioOptions& options) {
  if (!(range.offset >= 0 && range.duration.value_or(0) >= 0)) {
    fail_usage("cannot read {}: an offset or a duration may not be negative", name);
  }
  if (options.channel < kEachChannel) fail_usage("cannot read {}: there is no channel {}", name, options.channel);
  if (options.track < 0) fail_usage("cannot read {}: there is no track {}", name, options.track);
}

// Reads an input's files one after the other, and the chosen tracks of each side by side. The first file decides
// which runs there are.
class DecodedSource final : public AudioSource {
 public:
  DecodedSource(std::unique_ptr<AudioInput> input, std::string name, int rate, Monitor& monitor,
                const AudioRange& range, const AudioOptions& options)
      : input_(std::move(input)),
        name_(std::move(name)),
        rate_(rate),
        monitor_(&monitor),
        range_(range),
        options_(options),
        file_(input_->next()),
        duration_(file_->duration()) {
    // Otherwise it depends on whether `separate` is called.
    if (file_->tracks().size() == 1 && options_.channel != kEachChannel) start();
  }

  std::vector<AudioLabel> separate(std::string_view language) override {
    language_ = language;
    separate_ = true;
    with_context(context(), [&] { start(); });
    return labels_;
  }

  bool live() const override { return input_->live(); }
  bool ready() override { return prepare(/*wait=*/false); }

  std::span<const float> read() override {
    prepare(/*wait=*/true);
    current_.swap(next_);
    next_.clear();
    return current_;
  }

  double expected_duration() const override {
    return std::clamp(duration_ - range_.offset, 0.0, range_.duration.value_or(INFINITY));
  }

  std::vector<Warning> warnings() const override { return warnings_; }

 private:
  struct Slot {
    size_t runs = 1;
    std::unique_ptr<TrackReader> reader;  // Null if the present file has no track for it.
    std::string name;                     // As in " on track 2", where there are several.
  };

  std::string context() const { return fmt("cannot read {}", name_); }

  void start() {
    if (!labels_.empty()) return;
    open_tracks();
    const auto in_range = [](const TrackReader* reader) { return reader->reached_range(); };
    while (std::ranges::none_of(readers(), in_range)) {
      if (!next_file()) fail("it lasts only {:.2f} s, and {} s were to be skipped", elapsed_, range_.offset);
    }
  }

  std::vector<TrackReader*> readers() const {
    std::vector<TrackReader*> open;
    for (const Slot& slot : slots_) {
      if (slot.reader) open.push_back(slot.reader.get());
    }
    return open;
  }

  // By their indices. One of several may be in a format that ffmpeg lacks.
  std::map<size_t, std::unique_ptr<Decoder>> open_decoders(MediaFile& file) {
    const TrackChoice choice = choose_tracks(file.tracks(), options_.track, language_, /*several=*/separate_);
    require(choice.tracks.size() <= kMaxTracks, "it has {} audio tracks, and the limit is {}; choose one of them",
            choice.tracks.size(), kMaxTracks);
    if (!choice.reason.empty() && labels_.empty()) monitor_->note(fmt("{} {}", name_, choice.reason));
    std::map<size_t, std::unique_ptr<Decoder>> decoders;
    for (const size_t track : choice.tracks) {
      try {
        std::unique_ptr<Decoder> decoder = file.open(track);
        decoders[track] = std::move(decoder);
      } catch (const Undecodable& error) {
        if (decoders.empty() && track == choice.tracks.back()) throw;
        warn(elapsed_, duration_, fmt("has a track, number {}, that is left out: {}", track + 1, error.what()));
      }
    }
    return decoders;
  }

  void open_tracks() {
    auto decoders = open_decoders(*std::exchange(file_, nullptr));
    const bool first_file = labels_.empty();
    if (first_file) slots_.resize(decoders.size());
    AudioRange rest{std::max(0.0, range_.offset - elapsed_), range_.duration};
    if (rest.duration) rest.duration = std::max(0.0, *rest.duration - std::max(0.0, elapsed_ - range_.offset));
    const int channel = options_.channel == kEachChannel && !separate_ ? kMixedChannels : options_.channel;

    auto slot = slots_.begin();
    for (auto& [track, decoder] : decoders) {
      if (slot == slots_.end()) {
        return warn(elapsed_, duration_, fmt("has more tracks from {:.1f} s on, which are left out", elapsed_));
      }
      // A later file with more channels than there are runs is mixed into the first.
      const bool fits = first_file || std::cmp_less_equal(decoder->info().channels, slot->runs);
      slot->reader = std::make_unique<TrackReader>(std::move(decoder), rate_, live(), *monitor_, rest,
                                                   channel == kEachChannel && !fits ? kMixedChannels : channel);
      if (first_file) label(*slot, slots_.size() > 1 ? static_cast<int>(track) + 1 : 0, channel == kEachChannel);
      ++slot;
    }
  }

  void label(Slot& slot, int track, bool each_channel) {
    slot.runs = slot.reader->runs();
    if (track > 0) slot.name = fmt(" on track {}", track);
    for (int run = 1; std::cmp_less_equal(run, slot.runs); ++run) labels_.push_back({track, each_channel ? run : 0});
  }

  bool prepare(bool wait) {
    if (ended_ || !next_.empty()) return true;
    return with_context(context(), [&] {
      start();
      while (!ended_ && next_.empty()) {
        for (TrackReader* reader : readers()) {
          if (!reader->prepare(wait)) return false;
        }
        take_samples();
        ended_ = next_.empty() && !next_file();
      }
      return true;
    });
  }

  // A track that has ended is silent beside the others.
  void take_samples() {
    size_t count = 0;
    for (const TrackReader* reader : readers()) {
      if (reader->held() > 0) count = count == 0 ? reader->held() : std::min(count, reader->held());
    }
    next_.assign(count * labels_.size(), 0);
    std::span<float> rest = next_;
    for (const Slot& slot : slots_) {
      if (slot.reader) slot.reader->take(count, rest);
      rest = rest.subspan(count * slot.runs);
    }
  }

  // False at the end of the input or of the range.
  bool next_file() {
    while (close_file()) {
      try {
        file_ = input_->next();
        if (!file_) break;
        duration_ = elapsed_ + file_->duration();
        open_tracks();
        return true;
      } catch (const Undecodable& error) {
        warn(elapsed_, elapsed_, fmt("has a part at {:.1f} s that is left out: {}", elapsed_, error.what()));
      }
    }
    if (elapsed_ == 0 && !damage_.empty()) fail("it is truncated or damaged ({})", damage_);
    return false;
  }

  // False if the range ended in it.
  bool close_file() {
    const double start = elapsed_;
    bool goes_on = true;
    for (Slot& slot : slots_) {
      const std::unique_ptr<TrackReader> reader = std::move(slot.reader);
      if (!reader) continue;
      elapsed_ = std::max(elapsed_, start + reader->seconds());
      goes_on = goes_on && !reader->finished_range();
      report(*reader, slot.name, start);
    }
    require(elapsed_ > start || ++soundless_files_ <= kMaxSoundlessFiles,
            "more than {} of the files that were joined in it hold no sound", kMaxSoundlessFiles);
    return goes_on;
  }

  void report(const TrackReader& reader, const std::string& where, double start) {
    const double end = start + reader.seconds();
    if (reader.repaired() && !std::exchange(repaired_, true)) {
      warn(start, end, "has samples that are not numbers (NaN or infinite); they are read as silence");
    }
    if (const std::optional<ClockJump> jump = reader.decoder().jump()) {
      warn(
          start + jump->at, end,
          fmt("has timestamps{} that jump by {:.0f} s at {:.1f} s, more than is filled with silence; later times leave "
              "the jump out",
              where, jump->seconds, start + jump->at));
    }
    const std::string damage = reader.finished_range() ? "" : reader.decoder().damage();
    if (damage.empty()) return;
    damage_ = damage;
    if (elapsed_ == 0) return;
    warn(start, end,
         fmt("is truncated or damaged{} ({}); using the {:.1f} s that could be read", where, damage,
             std::max(0.0, end - std::max(start, range_.offset))));
  }

  // `start` and `end` are on the input's clock, and `predicate` goes on from the recording's name.
  void warn(double start, double end, const std::string& predicate) {
    monitor_->note(fmt("{} {}", name_, predicate));
    warnings_.push_back(
        {std::max(0.0, start - range_.offset), std::max(0.0, end - range_.offset), fmt("the recording {}", predicate)});
  }

  std::unique_ptr<AudioInput> input_;
  std::string name_;
  int rate_;
  Monitor* monitor_;
  AudioRange range_;
  AudioOptions options_;
  std::string language_;
  bool separate_ = false;

  std::unique_ptr<MediaFile> file_;  // Until its tracks are opened.
  double duration_;                  // To the end of the present file, by its header.
  double elapsed_ = 0;               // Before the present file.
  std::vector<Slot> slots_;
  std::vector<AudioLabel> labels_;  // Empty before the start.
  std::vector<float> next_;
  std::vector<float> current_;
  std::vector<Warning> warnings_;
  std::string damage_;
  int soundless_files_ = 0;
  bool repaired_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<AudioSource> open_audio(const fs::path& file, int rate, Monitor& monitor, const AudioRange& range,
                                        const AudioOptions& options) {
  std::error_code ignored;
  require(!fs::is_directory(file, ignored), "cannot read {}: it is a folder, not an audio file", file);
  // Nothing could cancel the wait for a named pipe's writer.
  return open_audio(Descriptor::open(file, OpenMode::read_nonblocking), file.string(), rate, monitor, range, options);
}

std::unique_ptr<AudioSource> open_audio(const Descriptor& input, const std::string& name, int rate, Monitor& monitor,
                                        const AudioRange& range, const AudioOptions& options) {
  check_part(name, range, options);
  return with_context(fmt("cannot read {}", name), [&] {
    std::unique_ptr<AudioInput> opened =
        options.raw_rate
            ? input_of(open_raw(input, *options.raw_rate, options.raw_channels, monitor), !is_regular_file(input))
            : open_input(input, monitor);
    return std::make_unique<DecodedSource>(std::move(opened), name, rate, monitor, range, options);
  });
}

std::unique_ptr<AudioSource> open_audio(std::span<const float> samples, int samples_rate, int rate, Monitor& monitor,
                                        const AudioRange& range, const AudioOptions& options, const std::string& name) {
  check_part(name, range, options);
  return with_context(fmt("cannot read {}", name), [&] {
    auto decoder = std::make_unique<MemoryDecoder>(samples, samples_rate, options.raw_channels);
    return std::make_unique<DecodedSource>(input_of(std::move(decoder), /*live=*/false), name, rate, monitor, range,
                                           options);
  });
}

std::vector<float> read_audio(const fs::path& file, int rate, Monitor& monitor) {
  const std::unique_ptr<AudioSource> source = open_audio(file, rate, monitor);
  std::vector<float> samples;
  for (std::span<const float> block = source->read(); !block.empty(); block = source->read()) {
    samples.insert(samples.end(), block.begin(), block.end());
  }
  return samples;
}

std::vector<float> read_audio(const fs::path& file, int rate) {
  Monitor quiet;
  return read_audio(file, rate, quiet);
}

}  // namespace voxport
