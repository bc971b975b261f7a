#include "audio/encode/master.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/encode/aac_encoder.h"
#include "audio/ffmpeg.h"
#include "base/bytes.h"
#include "base/files/in_pieces.h"
#include "base/os/process.h"

namespace voxport {
namespace {

// The meter gives this for silence, and for less than its window of 0.4 s.
constexpr double kUnmeasured = -70;
constexpr double kTrialSeconds = 120;
// In dB of full scale: the limiter's ceiling, and two for what a lossy codec makes of that.
constexpr double kUsualLimit = -3.1;
constexpr double kSafePeak = -2;
constexpr double kHighestPeak = -0.6;

std::optional<double> last_number(const std::string& log, std::string_view label, std::string_view unit) {
  const size_t start = log.rfind(label);
  const size_t end = log.find(unit, start);
  return end == log.npos ? std::nullopt : parse_number(trim(log.substr(0, end).substr(start + label.size())));
}

std::string as_file_argument(const fs::path& file) { return "file:" + fs::absolute(file).string(); }

void append_words(std::vector<std::string>& arguments, std::string_view words) {
  std::ranges::move(ffmpeg_words(words), std::back_inserter(arguments));
}

// A backslash at the end of a line would join it to the next, even if it is escaped.
std::string metadata_line(std::string_view key, std::string_view value) {
  if (value.empty()) return {};
  std::string line = fmt("{}=", key);
  for (const char c : value) {
    if (std::string_view("=;#\\\n").find(c) != std::string_view::npos) line += '\\';
    line += c;
  }
  return line + (line.ends_with('\\') ? " \n" : "\n");
}

std::string metadata_file(const AudiobookFacts& facts, int rate, uint64_t samples) {
  std::string text = ";FFMETADATA1\ngenre=Audiobook\nmedia_type=2\n" + metadata_line("title", facts.title) +
                     metadata_line("album", facts.title) + metadata_line("artist", facts.author);
  for (size_t i = 0; i < facts.chapters.size(); ++i) {
    const auto end = i + 1 < facts.chapters.size() ? facts.chapters[i + 1].start : static_cast<int64_t>(samples);
    text += fmt("[CHAPTER]\nTIMEBASE=1/{}\nSTART={}\nEND={}\n", rate, facts.chapters[i].start, end);
    text += metadata_line("title", facts.chapters[i].title);
  }
  return text;
}

// At a higher rate, the limiter also sees the peaks between the samples.
std::string gain_filter(double decibels, double limit, int rate) {
  return fmt("volume={:.2f}dB,aresample={},alimiter=limit={:.3f}:attack=3:release=20:level=0,aresample={}", decibels,
             4 * rate, std::pow(10, limit / 20), rate);
}

// ffmpeg is never left to guess, since it would follow a playlist that called itself a picture.
std::string_view image_reader(std::string_view image) {
  if (image.starts_with("\xFF\xD8\xFF")) return "jpeg_pipe";
  if (image.starts_with("\x89PNG")) return "png_pipe";
  if (image.starts_with("GIF8")) return "gif_pipe";
  return image.starts_with("RIFF") ? "webp_pipe" : "";
}

}  // namespace

Master::Master(int rate, const fs::path& folder, Monitor& monitor)
    : ffmpeg_(find_ffmpeg()), rate_(rate), monitor_(monitor), scratch_(folder), speech_(scratch_.path() / "speech") {}

void Master::write(std::span<const int16_t> samples) {
  speech_.write({reinterpret_cast<const char*>(samples.data()), samples.size_bytes()});
}

std::string Master::run_ffmpeg(const Arguments& arguments,
                               const std::function<void(std::span<const char>)>& output) const {
  constexpr size_t kKeptLogBytes = 2000;
  Arguments all = {"-nostdin", "-hide_banner", "-nostats"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  std::string log;
  std::string last_line;
  Process process(ffmpeg_, all, Descriptor::holding(""), [&](std::string_view line) {
    last_line = line;
    log.erase(0, log.size() - std::min(log.size(), kKeptLogBytes)).append(line).append("\n");
  });
  std::vector<char> buffer(1 << 16);
  while (const size_t count = process.read(buffer, monitor_)) {
    if (output) output(std::span(buffer).first(count));
  }
  const int status = process.wait(monitor_);
  require(status == 0, "ffmpeg ended with status {}: {}", status, last_line);
  return log;
}

Master::Arguments Master::speech_input() const {
  Arguments arguments = ffmpeg_words(fmt("-f s16le -ar {} -ac 1 -i", rate_));
  arguments.push_back(as_file_argument(scratch_.path() / "speech"));
  return arguments;
}

Master::Arguments Master::speech_start() const {
  Arguments arguments = speech_input();
  arguments.insert(arguments.begin(), {"-t", fmt("{}", kTrialSeconds)});
  return arguments;
}

Master::Levels Master::measure(Arguments input, std::string_view filter, bool with_peak) const {
  append_words(input, fmt("-loglevel info -af {},ebur128=framelog=verbose:peak={} -f null -", filter,
                          with_peak ? "true" : "none"));
  const std::string log = run_ffmpeg(input);
  const std::optional<double> lufs = last_number(log, " I:", "LUFS");
  if (!lufs) fail("ffmpeg did not report the loudness");
  return {*lufs, last_number(log, " Peak:", "dBFS").value_or(kUnmeasured)};  // That of silence is -inf.
}

Master::Levels Master::try_codec(const Trial& trial, const Arguments& input) const {
  const fs::path file = scratch_.path() / "trial";
  trial(input, file);
  const Levels levels = measure({"-i", as_file_argument(file)}, "anull", /*with_peak=*/true);
  fs::remove(file);
  return levels;
}

double Master::loss_in(const Trial& trial) const {
  const double before = measure(speech_start(), filter_).lufs;
  const double after = try_codec(trial, speech_start()).lufs;
  return std::min(before, after) <= kUnmeasured ? 0 : before - after;
}

// The highest peak is a matter of chance, so the start stands for the whole only if it leaves much room.
double Master::peak_in(const Trial& trial) const {
  const double peak = try_codec(trial, speech_start()).peak;
  const bool decides = peak <= kSafePeak || peak > kHighestPeak || seconds() <= kTrialSeconds;
  return decides ? peak : try_codec(trial, speech_input()).peak;
}

void Master::set_loudness(double lufs, const OpenEncoder& open_lossy) {
  const auto trial = [&](const Arguments& input, const fs::path& path) {
    OutputFile file(path);
    encode(input, *open_lossy({.append = [&](std::string_view bytes) { file.write(bytes); }}));
  };
  reach_loudness(lufs, open_lossy ? Trial(trial) : Trial());
}

void Master::set_m4b_loudness(double lufs, std::optional<int> kilobits) {
  reach_loudness(lufs, [&](Arguments arguments, const fs::path& path) {
    append_words(arguments, aac_options(aac_rate_for(kilobits)) + " -f ipod");
    arguments.push_back(as_file_argument(path));
    run_ffmpeg(arguments);
  });
}

// The limiter takes back some of the gain, so the result is measured, and the gain corrected.
double Master::correct_gain(double& gain, double most_gain, double limit, double lufs) {
  constexpr double kCloseEnough = 0.15;
  constexpr int kMostRounds = 7;
  const auto loudness = [&] {
    filter_ = gain_filter(gain, limit, rate_);
    return measure(speech_input(), filter_).lufs;
  };
  double measured = loudness();
  double effect = 1;  // What one more decibel of gain gives.
  for (int round = 0; round < kMostRounds; ++round) {
    const double step = std::min((lufs - measured) / effect, most_gain - gain);
    if (std::fabs(lufs - measured) <= kCloseEnough || std::fabs(step) <= kCloseEnough) break;
    gain += step;
    const double before = std::exchange(measured, loudness());
    effect = std::clamp((measured - before) / step, 0.25, 1.0);
  }
  return measured - lufs;
}

void Master::reach_loudness(double lufs, const Trial& trial) {
  constexpr double kLimitStep = 0.4;
  constexpr int kMostSteps = 20;
  // A voice that is already dense gets hardly louder with more gain, but the noise in its pauses does.
  constexpr double kMostExtraGain = 6;
  const double own = measure(speech_input(), filter_).lufs;
  if (own <= kUnmeasured)
    return monitor_.note("The audio is too short or too quiet for its loudness to be measured, and keeps its level.");
  double gain = lufs - own;
  filter_ = gain_filter(gain, kUsualLimit, rate_);
  const double wanted = lufs + (trial ? loss_in(trial) : 0);
  gain += wanted - lufs;
  double error = correct_gain(gain, INFINITY, kUsualLimit, wanted);
  require(std::fabs(error) <= 1,
          "this voice gets no louder than {:.1f} LUFS without clipping; ask for a lower `loudness`", lufs + error);
  const double most_gain = gain + kMostExtraGain;
  for (int steps = 1; trial && peak_in(trial) > kHighestPeak; ++steps) {
    require(steps <= kMostSteps, "the codec clips this voice; ask for a lower `loudness` or a higher `bitrate`");
    error = correct_gain(gain, most_gain, kUsualLimit - (steps * kLimitStep), wanted);
  }
  if (error < -1) {
    monitor_.note(
        fmt("The audio has about {:.1f} LUFS, since at this bit rate the codec would clip it if it were louder.",
            lufs + error));
  }
}

void Master::encode(Arguments input, AudioEncoder& encoder) const {
  append_words(input, fmt("-loglevel error -af {} -f s16le pipe:1", filter_));
  run_ffmpeg(input, [&](std::span<const char> bytes) {
    encoder.write({reinterpret_cast<const int16_t*>(bytes.data()), bytes.size() / sizeof(int16_t)});
  });
  encoder.finish();
}

// A JPEG or a PNG is kept as it is, once it has proved readable.
fs::path Master::cover_file(std::string_view image) const {
  const std::string_view reader = image_reader(image);
  if (reader.empty()) return {};
  const bool is_png = reader == "png_pipe";
  const fs::path given = scratch_.path() / "given";
  const fs::path converted = scratch_.path() / "converted";
  OutputFile(given).write(image);
  Arguments arguments = {"-loglevel",         "error", "-max_pixels",          "100000000", "-f",
                         std::string(reader), "-i",    as_file_argument(given)};
  append_words(arguments, "-frames:v 1 -q:v 2 -f mjpeg");
  arguments.push_back(as_file_argument(converted));
  try {
    run_ffmpeg(arguments);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    return {};
  }
  if (fs::file_size(converted) == 0) return {};
  return is_png || reader == "jpeg_pipe" ? given : converted;
}

// ffmpeg's other coder takes three times as long, and its peaks overshoot by up to 3 dB more.
std::string Master::aac_options(int bits_per_second) const {
  return fmt("-loglevel error -af {} -c:a aac -aac_coder fast -b:a {}", filter_, bits_per_second);
}

// At low rates the coder spends up to a third more than it is told, so it is tried on the start.
int Master::aac_rate_for(std::optional<int> kilobits) const {
  if (!kilobits) return kUsualAacKilobits * 1000;
  const int bits_per_second = *kilobits * 1000;
  Arguments arguments = speech_start();
  append_words(arguments, aac_options(bits_per_second) + " -f adts pipe:1");
  double bits = 0;
  run_ffmpeg(arguments, [&](std::span<const char> bytes) { bits += 8.0 * static_cast<double>(bytes.size()); });
  const double tried = std::min(seconds(), kTrialSeconds);
  return static_cast<int>(bits_per_second * std::clamp(bits_per_second * tried / std::max(bits, 1.0), 0.7, 1.0));
}

void Master::make_m4b(const AudiobookFacts& facts, std::optional<int> kilobits, const ByteSink& sink) {
  const fs::path metadata = scratch_.path() / "metadata";
  const fs::path book = scratch_.path() / "book";
  OutputFile(metadata).write(metadata_file(facts, rate_, speech_.size() / sizeof(int16_t)));
  Arguments arguments = speech_input();
  arguments.insert(arguments.end(), {"-f", "ffmetadata", "-i", as_file_argument(metadata)});
  if (const fs::path cover = cover_file(facts.cover); !cover.empty()) {
    arguments.insert(arguments.end(),
                     {"-f", std::string(image_reader(Bytes::map(cover).view())), "-i", as_file_argument(cover)});
    append_words(arguments, "-map 2:v -c:v copy -disposition:v attached_pic");
  } else if (!facts.cover.empty()) {
    monitor_.note("The cover is left out, since it is no JPEG, PNG, GIF or WebP picture that ffmpeg can read.");
  }
  append_words(arguments, aac_options(aac_rate_for(kilobits)));
  append_words(arguments, "-map 0:a -map_metadata 1 -map_chapters 1 -movflags +faststart -f ipod");
  arguments.push_back(as_file_argument(book));
  with_context("cannot make the m4b file", [&] { run_ffmpeg(arguments); });
  read_in_pieces(Bytes::map(book), monitor_, sink.append);
}

}  // namespace voxport
