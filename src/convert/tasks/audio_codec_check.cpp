// A codec encodes speech and decodes it again, and that audio is compared with fp32's.
#include "audio/resampler.h"
#include "convert/tasks/audio_scores.h"
#include "models/tasks/audio_codec.h"
#include "models/tasks/recognizer.h"

namespace voxport {
namespace {

// Bounds the memory of one call.
constexpr size_t kSecondsEncodedAtOnce = 10;

void append_audio(std::vector<float>& audio, std::span<const float> more) {
  audio.insert(audio.end(), more.begin(), more.end());
}

std::vector<float> resampled(std::span<const float> clip, int sample_rate) {
  Resampler resampler(kRecognizerSampleRate, sample_rate);
  std::vector<float> samples;
  append_audio(samples, resampler.convert(clip));
  append_audio(samples, resampler.finish());
  return samples;
}

// The first half is decoded in one pass. The second is a stream of two chunks, so that a state is carried over.
void decode_both_ways(const AudioCodec& codec, std::span<const int64_t> codes, std::vector<float>& audio) {
  const auto half_of = [&](size_t count) { return count / codec.codes_per_frame() / 2 * codec.codes_per_frame(); };
  const size_t half = half_of(codes.size());
  if (half > 0) append_audio(audio, codec.decode(codes.first(half)));
  const std::span<const int64_t> rest = codes.subspan(half);
  const AudioCodec::StreamDecoder stream = codec.open_stream();
  for_each_batch(rest, rest.size() - half_of(rest.size()),
                 [&](std::span<const int64_t> chunk) { append_audio(audio, stream(chunk)); });
}

Outcome encode_and_decode(const AudioCodec& codec, const Sample& sample, const Monitor& monitor) {
  Outcome outcome{.sample_rate = codec.sample_rate()};
  for (const std::vector<float>& clip : sample.clips) {
    for_each_batch<float>(resampled(clip, codec.sample_rate()), kSecondsEncodedAtOnce * codec.sample_rate(),
                          [&](std::span<const float> part) {
                            monitor.throw_if_cancelled();
                            decode_both_ways(codec, codec.encode(part), outcome.audio);
                          });
  }
  return outcome;
}

Exercise load_codec(const Loader& loader, const GraphSource& graphs, const fs::path& /*scratch*/) {
  const std::shared_ptr<const AudioCodec> codec = loader.load(kEncodeAudio, graphs);
  return [codec](const Sample& sample, const Monitor& monitor) { return encode_and_decode(*codec, sample, monitor); };
}

}  // namespace

TaskCheck audio_codec_check() {
  return {.task = kEncodeAudio, .samples = kSpeechSamples, .load = load_codec, .score = [](const Trial& trial) {
            return score_audio(trial, "Sample");
          }};
}

}  // namespace voxport
