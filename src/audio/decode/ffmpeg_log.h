// What the ffmpeg program says about its input, at `-loglevel level+info`.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audio/decode/decoder.h"

namespace voxport {

class FfmpegLog {
 public:
  struct Stream {
    TrackInfo track;
    std::string layout;
  };

  void add(std::string_view line);

  double duration() const { return duration_; }
  // The earliest timestamp of any stream, from which players count.
  std::optional<double> start() const { return start_; }
  // The audio streams, by their indices among all.
  const std::map<int64_t, Stream>& streams() const { return streams_; }
  // Empty if there are none, or only such as concern the picture or the subtitles.
  std::string errors() const;
  // Why there is no sound at all.
  std::string explain_failure() const;

 private:
  void add_times(std::string_view text);
  void add_stream(std::string_view text);
  void add_error(std::string_view line, std::string_view text);
  bool concerns_sound(std::string_view origin) const;

  double duration_ = 0;
  std::optional<double> start_;
  std::map<int64_t, Stream> streams_;
  std::set<std::string> other_codecs_;
  bool tagged_ = false;
  bool input_described_ = false;
  // The first few from each part of ffmpeg, after that part's name.
  std::vector<std::pair<std::string, std::string>> errors_;
};

}  // namespace voxport
