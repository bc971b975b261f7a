// A range of one decoder's frames, as mono runs at a wanted rate.
#pragma once

#include "audio/decode/decoder.h"
#include "audio/downmixer.h"
#include "audio/resampler.h"
#include "audio/source.h"

namespace voxport {

class TrackReader {
 public:
  // Skips to the start of the range. `channel` is as in AudioOptions.
  TrackReader(std::unique_ptr<Decoder> decoder, int rate, bool live, const Monitor& monitor, const AudioRange& range,
              int channel);

  size_t runs() const { return runs_.size(); }
  // Reads until samples are held or there are no more. Without `wait`, false if a live stream has none yet.
  bool prepare(bool wait);
  // For each run.
  size_t held() const { return runs_[0].samples.size(); }
  // Moves up to `count` samples of each run to the start of `into`, each run `count` after the one before.
  void take(size_t count, std::span<float> into);

  const Decoder& decoder() const { return *decoder_; }
  // From the decoder's start.
  double seconds() const { return static_cast<double>(position_) / info_.rate; }
  bool reached_range() const { return position_ >= first_; }
  bool finished_range() const { return position_ >= end_; }
  // Whether any sample was not a number.
  bool repaired() const { return repaired_; }

 private:
  struct Run {
    Resampler resampler;
    std::vector<float> samples;
  };

  int64_t to_frames(double seconds) const;
  // One block, interleaved; empty at `frame` or at the end of the file.
  std::span<float> decode_until(int64_t frame);
  std::span<const float> run_of(std::span<const float> block, size_t run);
  void convert_block();

  std::unique_ptr<Decoder> decoder_;
  const Monitor* monitor_;
  StreamInfo info_;
  int channel_;
  Downmixer downmixer_;
  std::vector<Run> runs_;
  std::vector<float> block_;
  std::vector<float> picked_;
  // These count frames at the file's own rate.
  int64_t block_frames_;
  int64_t first_;
  int64_t end_;
  int64_t position_ = 0;
  bool repaired_ = false;
  bool ended_ = false;
};

}  // namespace voxport
