#include "audio/encode/aac_encoder.h"

#include <atomic>
#include <future>

#include "audio/ffmpeg.h"
#include "base/os/pipe.h"
#include "base/os/process.h"

namespace voxport {
namespace {

std::vector<std::string> ffmpeg_arguments(int rate, int kilobits) {
  // Without the small probe, it would wait for seconds of input before it wrote anything.
  return ffmpeg_words(
      fmt("-nostdin -loglevel error -probesize 32 -f s16le -ar {} -ac 1 -i pipe:0 -c:a aac -aac_coder fast -b:a {}k "
          "-flush_packets 1 -f adts pipe:1",
          rate, kilobits));
}

// A thread passes on each frame when ffmpeg has made it, and not only when the next samples come.
class AacEncoder final : public AudioEncoder, private Monitor {
 public:
  AacEncoder(int rate, int kilobits, ByteSink sink, std::pair<Descriptor, Descriptor> channel)
      : sink_(std::move(sink)),
        input_(std::move(channel.first)),
        process_(find_ffmpeg(), ffmpeg_arguments(rate, kilobits), channel.second,
                 [this](std::string_view line) { log_ = line; }),
        relay_(std::async(std::launch::async, &AacEncoder::relay_frames, this)) {}

  ~AacEncoder() override {
    abandoned_ = true;
    if (relay_.valid()) relay_.wait();
  }

  void write(std::span<const int16_t> samples) override {
    std::string_view rest(reinterpret_cast<const char*>(samples.data()), samples.size_bytes());
    while (!rest.empty()) {
      if (relay_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) give_up();
      const std::optional<size_t> sent = send_some(input_, rest);
      if (!sent) give_up();
      rest.remove_prefix(*sent);
    }
  }

  void finish() override {
    stop_sending(input_);
    relay_.get();
  }

 private:
  bool cancelled() const override { return abandoned_; }

  [[noreturn]] void give_up() {
    finish();
    fail("cannot encode aac: ffmpeg stopped early");
  }

  void relay_frames() {
    constexpr size_t kHeaderBytes = 7;
    std::string frame(kHeaderBytes, '\0');
    while (process_.read({frame.data(), kHeaderBytes}, *this) == kHeaderBytes) {
      // Bits 30 to 42 of the header count the frame's bytes, its own too.
      const auto byte = [&](size_t index) { return static_cast<size_t>(static_cast<uint8_t>(frame[index])); };
      const size_t size = ((byte(3) & 3U) << 11U) | (byte(4) << 3U) | (byte(5) >> 5U);
      frame.resize(std::max(size, kHeaderBytes));
      frame.resize(kHeaderBytes + process_.read(std::span(frame).subspan(kHeaderBytes), *this));
      sink_.append(frame);
    }
    const int status = process_.wait(*this);
    require(status == 0, "cannot encode aac: ffmpeg ended with status {}: {}", status, log_);
  }

  ByteSink sink_;
  Descriptor input_;
  std::string log_;
  std::atomic<bool> abandoned_ = false;
  Process process_;
  std::future<void> relay_;
};

}  // namespace

std::unique_ptr<AudioEncoder> open_aac_encoder(int rate, int kilobits, ByteSink sink) {
  return with_context("cannot make aac", [&] {
    return std::make_unique<AacEncoder>(rate, kilobits, std::move(sink), connected_sockets());
  });
}

}  // namespace voxport
