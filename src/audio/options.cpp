#include "audio/options.h"

namespace voxport {
namespace {

void set_channel(int& channel, std::string_view text) {
  const int64_t number = parse_integer(text).value_or(0);
  if (text.empty()) {
    channel = kMixedChannels;
  } else if (ascii_lower(text) == "each") {
    channel = kEachChannel;
  } else if (number >= 1 && number <= kMostChannels) {
    channel = static_cast<int>(number);
  } else {
    fail_option("channel", "`channel` must be a number from 1, or each, not '{:.40}'", text);
  }
}

}  // namespace

const OptionTable<AudioOptions>& audio_options() {
  using Options = AudioOptions;
  static const OptionTable<Options> table{
      option("channel", &Options::channel, "One channel, from 1, or all on one labelled timeline", set_channel)
          .placeholder("N|each")
          .by_default("mix them"),
      option("track", &Options::track, "One audio track")
          .range(1, kMostTracks)
          .by_default("by language, else all with speech"),
      option("raw_rate", &Options::raw_rate, "The input is 16-bit little-endian samples at this rate, with no header")
          .range(kMinSampleRate, kMaxSampleRate)
          .placeholder("HZ"),
      option("raw_channels", &Options::raw_channels, "The channels of such samples").range(1, kMostChannels),
  };
  return table;
}

void check_options(const AudioOptions& options) {
  audio_options().check(options);
  if (options.raw_channels != 1 && !options.raw_rate) fail_option("raw_channels", "`raw_channels` is for `raw_rate`");
}

}  // namespace voxport
