#include "models/kokoro/runner.h"

#include <algorithm>
#include <cmath>

#include "models/kokoro/settings.h"

namespace voxport::kokoro {
namespace {

// Of 25 ms. Ten minutes are several times what 510 phonemes take at the slowest speed.
constexpr int64_t kMostFrames = 24'000;

// The model leaves a third of a second before a sentence, and more after it. Pauses are the pipeline's business.
constexpr float kSilence = 1e-3F;
constexpr int64_t kKeptSilence = kSampleRate / 20;

bool is_audible(float sample) { return std::fabs(sample) > kSilence; }

int64_t start_of_sound(std::span<const float> samples) {
  const auto first = std::ranges::find_if(samples, is_audible);
  return first == samples.end() ? 0 : std::max<int64_t>(first - samples.begin() - kKeptSilence, 0);
}

int64_t end_of_sound(std::span<const float> samples) {
  const auto last = std::find_if(samples.rbegin(), samples.rend(), is_audible);
  return last == samples.rend() ? std::ssize(samples)
                                : std::min<int64_t>(samples.rend() - last + kKeptSilence, std::ssize(samples));
}

// `first_frames` become samples, and count from `start`.
Sound trimmed(std::span<const float> samples, int64_t start, std::vector<int64_t> first_frames) {
  const int64_t end = std::max(end_of_sound(samples), start);
  const int64_t frames = first_frames.empty() ? 1 : std::max<int64_t>(first_frames.back(), 1);
  for (int64_t& first : first_frames) first = std::clamp(first * std::ssize(samples) / frames, start, end) - start;
  return {{samples.begin() + start, samples.begin() + end}, std::move(first_frames)};
}

// Every norm of the decoder spans the whole sentence, so no part of it can be made exactly before the rest. For
// somebody who waits for a long sentence, its opening is decoded as if nothing followed, with the whole one's pitch and
// durations. That fades into the exact samples where it is quietest.
constexpr int64_t kOpeningFrames = 72;
constexpr int64_t kLongestWaitFrames = 120;
constexpr int64_t kFadeSamples = kSampleRate / 50;

int64_t quietest_place(std::span<const float> opening) {
  int64_t best = std::ssize(opening) / 2;
  double least = INFINITY;
  // Its last frames lack what follows them.
  for (int64_t at = best; at + kFadeSamples <= std::ssize(opening) * 7 / 8; at += kFadeSamples / 2) {
    double energy = 0;
    for (const float sample : opening.subspan(at, kFadeSamples)) energy += sample * sample;
    if (energy <= least) std::tie(least, best) = std::pair(energy, at);
  }
  return best;
}

void fade_from(std::span<const float> opening, int64_t place, std::span<float> whole) {
  std::copy_n(opening.begin(), place, whole.begin());
  for (int64_t i = place; i < std::min<int64_t>(place + kFadeSamples, std::ssize(opening)); ++i)
    whole[i] = std::lerp(opening[i], whole[i], static_cast<float>(i - place) / kFadeSamples);
}

}  // namespace

struct Runner::Plan {
  std::vector<int64_t> firsts;
  Tensor content;
  Tensor frame_tokens;
  Tensor pitch;
  Tensor energy;
  Tensor source;
  Tensor style;
};

Runner::Runner(const GraphSource& graphs) : first_(graphs.load(graphs.has_graph("model") ? "model" : "encoder")) {
  if (graphs.has_graph("model")) return;
  contours_ = graphs.load("contours");
  source_ = graphs.load("source");
  decoder_ = graphs.load("decoder");
}

Runner::Plan Runner::plan(const Tensor& ids, const Tensor& style, float speed) const {
  const std::vector<Tensor> text = first_->run({ids, style});
  std::vector<float> durations;
  for (const float exact : text.at(0).values<float>())
    durations.push_back(std::max(std::nearbyint(exact / speed), 1.0F));
  Plan plan{.firsts = first_frames(durations, kMostFrames), .content = text.at(2), .style = style};
  plan.frame_tokens = tokens_of_frames(plan.firsts);
  const std::vector<Tensor> contours = contours_->run({text.at(1), plan.frame_tokens, style});
  plan.pitch = contours.at(0);
  plan.energy = contours.at(1);
  plan.source = source_->run({plan.pitch}).at(0);
  return plan;
}

std::vector<float> Runner::decode(const Plan& plan, int64_t frames) const {
  // Each has a whole number of rows for each frame, and the source one more.
  const auto opening = [&](const Tensor& whole) {
    const int64_t all = plan.firsts.back();
    const int64_t rows = whole.size(1) - (whole.size(1) / all * (all - frames));
    return whole.row(0).rows(0, rows).reshaped({1, rows, whole.size(2)});
  };
  return clamped_samples(decoder_
                             ->run({plan.content, plan.frame_tokens.rows(0, frames), opening(plan.pitch),
                                    opening(plan.energy), opening(plan.source), plan.style})
                             .at(0));
}

Sound Runner::run(std::span<const int64_t> ids, const Tensor& style, float speed, const SayRequest& request,
                  const Monitor& monitor) const {
  const Tensor input = Tensor::of(ids, {1, std::ssize(ids)});
  if (!decoder_) {
    const std::vector<Tensor> outputs = first_->run({input, style, Tensor::of(std::vector{speed})});
    const std::vector<float> samples = clamped_samples(outputs.at(0));
    const bool has_durations = outputs.size() > 1 && outputs[1].count() == std::ssize(ids);
    return trimmed(
        samples, start_of_sound(samples),
        has_durations ? first_frames(outputs[1].to(DType::f32).values<float>(), kMostFrames) : std::vector<int64_t>());
  }
  const Plan planned = plan(input, style, speed);
  const int64_t frames = planned.firsts.back();
  monitor.throw_if_cancelled();
  if (!request.stream || !request.opens_script || frames <= kLongestWaitFrames) {
    const std::vector<float> samples = decode(planned, frames);
    return trimmed(samples, start_of_sound(samples), planned.firsts);
  }
  const std::vector<float> opening = decode(planned, kOpeningFrames);
  const int64_t place = quietest_place(opening);
  const int64_t start = std::min(start_of_sound(opening), place);
  request.stream(std::span(opening).subspan(start, place - start));
  monitor.throw_if_cancelled();
  std::vector<float> samples = decode(planned, frames);
  require(samples.size() >= opening.size(), "the decoder gave {} samples for {} frames", samples.size(), frames);
  fade_from(opening, place, samples);
  Sound sound = trimmed(samples, start, planned.firsts);
  // What was streamed stays, even if all after it is silent.
  if (std::ssize(sound.samples) < place - start) sound.samples.assign(opening.begin() + start, opening.begin() + place);
  return sound;
}

}  // namespace voxport::kokoro
