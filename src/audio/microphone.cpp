#include "audio/microphone.h"

#include <array>
#include <cstring>

#include "audio/ffmpeg.h"
#include "base/os/process.h"
#include "base/os/system.h"

namespace voxport {
namespace {

std::vector<std::string> capture_arguments(const std::string& device, int rate) {
  const std::string name = device.empty() ? "default" : device;
  const std::string driver = kOnMacOs ? "avfoundation" : "alsa";
  const std::string input = kOnMacOs ? ":" + name : name;
  return {"-nostdin", "-loglevel",          "warning",        "-f", driver, "-i",    input,   "-ac", "1",
          "-ar",      std::to_string(rate), "-flush_packets", "1",  "-f",   "f32le", "pipe:1"};
}

class Microphone final : public AudioSource {
 public:
  Microphone(const std::string& device, int rate, Monitor& monitor)
      : monitor_(&monitor),
        process_(find_ffmpeg(), capture_arguments(device, rate), Descriptor::open("/dev/null"),
                 [this](std::string_view line) { log(line); }) {}

  bool live() const override { return true; }
  double expected_duration() const override { return 0; }

  bool ready() override {
    if (filled_ >= sizeof(float)) return true;
    const std::optional<size_t> count = process_.read_available(std::span(bytes_).subspan(filled_), *monitor_);
    if (!count) {
      process_.wait(*monitor_);
      fail("the microphone {}; ffmpeg says: {}", is_running_ ? "stopped" : "cannot be opened", complaint_);
    }
    filled_ += *count;
    if (filled_ > 0 && !std::exchange(is_running_, true)) monitor_->note("Listening; Ctrl-C ends it.");
    return filled_ >= sizeof(float);
  }

  std::span<const float> read() override {
    while (!ready()) monitor_->throw_if_cancelled();
    samples_.resize(filled_ / sizeof(float));
    const size_t taken = samples_.size() * sizeof(float);
    std::memcpy(samples_.data(), bytes_.data(), taken);
    std::memmove(bytes_.data(), bytes_.data() + taken, filled_ -= taken);
    return samples_;
  }

 private:
  // The first line names the cause, and those after it only the consequences.
  void log(std::string_view line) {
    if (line.find("xrun") != line.npos) monitor_->note("The microphone lost some sound, as the machine was too busy.");
    if (is_running_ || complaint_.empty()) complaint_ = line;
  }

  Monitor* monitor_;
  bool is_running_ = false;
  std::string complaint_;
  Process process_;
  std::array<char, 65536> bytes_{};
  size_t filled_ = 0;
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<AudioSource> open_microphone(const std::string& device, int rate, Monitor& monitor) {
  return std::make_unique<Microphone>(device, rate, monitor);
}

}  // namespace voxport
