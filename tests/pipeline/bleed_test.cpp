#include "pipeline/audio/bleed.h"

#include <algorithm>

#include "audio/source.h"
#include "support/support.h"

namespace voxport {
namespace {

using Samples = std::vector<float>;

// The second voice is the first at another speed, and so has another pitch.
Samples voice(int rate) {
  Samples samples = read_audio(source_path("samples/hello.flac"), rate);
  samples.resize(90 * kSpeechFrameSamples);
  return samples;
}

Samples plus(Samples run, const Samples& other, float gain, size_t delay) {
  for (size_t i = delay; i < run.size(); ++i) run[i] += gain * other[i - delay];
  return run;
}

// For each run, the share of its energy that is taken for bleed.
std::vector<double> silenced(const std::vector<Samples>& runs) {
  BleedFinder finder(runs.size());
  for (size_t run = 0; run < runs.size(); ++run) finder.add(run, runs[run], SpeechDetector().detect(runs[run]));
  std::vector<double> lost(runs.size());
  std::vector<double> all(runs.size());
  for (size_t first = 0; first < runs[0].size(); first += kSpeechFrameSamples) {
    const std::vector<bool> bleeds = finder.judge_next();
    for (size_t run = 0; run < runs.size(); ++run) {
      for (const double sample : std::span(runs[run]).subspan(first, kSpeechFrameSamples)) {
        all[run] += sample * sample;
        if (bleeds[run]) lost[run] += sample * sample;
      }
    }
  }
  std::ranges::transform(lost, all, lost.begin(), std::divides());
  return lost;
}

const auto kKept = testing::Lt(0.01);
const auto kSilenced = testing::Gt(0.99);

TEST(Bleed, IsSilencedAtAnyLevelInAnyOrder) {
  const Samples near = voice(16000);
  const Samples nothing(near.size());
  for (const float gain : {0.003F, 0.03F, -0.3F}) {
    const Samples far = plus(nothing, near, gain, 90);
    EXPECT_THAT(silenced({near, far}), ElementsAre(kKept, kSilenced)) << gain;
    EXPECT_THAT(silenced({far, near, far}), ElementsAre(kSilenced, kKept, kSilenced)) << gain;
  }
  EXPECT_THAT(silenced({near, near}), ElementsAre(kKept, kSilenced));
}

TEST(Bleed, LeavesTwoWhoTalkAtOnce) {
  const Samples one = voice(16000);
  const Samples other = voice(12000);
  EXPECT_THAT(silenced({plus(one, other, 0.05F, 90), plus(other, one, 0.05F, 90)}), ElementsAre(kKept, kKept));
  EXPECT_THAT(silenced({one, plus(Samples(one.size()), other, 0.01F, 0)}), ElementsAre(kKept, kKept));
}

}  // namespace
}  // namespace voxport
