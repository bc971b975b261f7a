#include "convert/calibrate/calibrate.h"

#include <algorithm>
#include <cmath>

#include "bundle/write.h"
#include "convert/calibrate/layer_costs.h"
#include "convert/reference/graph_comparison.h"
#include "convert/reference/origin.h"

namespace voxport {
namespace {

constexpr int kMostCalls = 256;
// What is left of a layer's measured noise at 8 bits with exact inputs: of 4 bits', and of 7 bits'.
constexpr double kLeftOfFourBits = 1.0 / 256;
constexpr double kLeftOfSevenBits = 1.0 / 4;
// Rounding the inputs of an integer product about triples the noise of its weights.
constexpr double kWithRoundedInputs = 3;
// Each candidate has this share of the noise of the one before.
constexpr double kNoiseBetweenCandidates = 0.65;
constexpr int kCandidates = 20;

std::vector<Sample> samples_for(const Reference& reference, const Budget& budget, Monitor& monitor) {
  const SampleKind& kind = reference.task_check().samples;
  return budget.calibration.empty() ? kind.built_in(reference.scratch())
                                    : kind.for_calibrating(budget.calibration, monitor);
}

// One layer to the next higher precision.
struct Promotion {
  size_t layer;
  Precision to;
  double noise_removed;
  double bits_added;
};

// The most gain for each bit first. An integer product is hardly more exact than int4, whose inputs are rounded in
// small groups, so a raised layer is always widened. For one that is int8 already, that costs no bytes but memory and
// time, which count as a bit.
std::vector<Promotion> promotions_of(const std::vector<PlannedLayer>& layers, const Format& format) {
  std::vector<Promotion> promotions;
  for (size_t i = 0; i < layers.size(); ++i) {
    const auto weights = static_cast<double>(layers[i].weights);
    double noise = layers[i].cost;
    if (layers[i].precision == Precision::int4) {
      promotions.push_back({i, Precision::int8, noise * (1 - kLeftOfFourBits), 3.7 * weights});
      noise *= kLeftOfFourBits;
    } else {
      if (format.quantizes_inputs)
        promotions.push_back({i, Precision::int8, noise * (kWithRoundedInputs - kLeftOfSevenBits), weights});
      noise *= kLeftOfSevenBits;
    }
    promotions.push_back({i, Precision::fp16, noise, 8 * weights});
  }
  std::ranges::stable_sort(promotions, std::greater(),
                           [](const Promotion& each) { return each.noise_removed / each.bits_added; });
  return promotions;
}

// From the smallest up. Even the last has a layer of integers, or it would be fp16 under another name.
std::vector<Plan> candidates_from(Plan plan, const Format& format) {
  const std::vector<Promotion> promotions = promotions_of(plan.layers, format);
  double noise = 0;
  for (const Promotion& each : promotions) noise += each.noise_removed;
  double goal = noise * kNoiseBetweenCandidates;
  std::vector<Plan> candidates = {plan};
  for (size_t i = 0; i + 1 < promotions.size() && std::ssize(candidates) < kCandidates; ++i) {
    PlannedLayer& layer = plan.layers[promotions[i].layer];
    layer.precision = promotions[i].to;
    layer.widened = layer.precision == Precision::int8;
    layer.smoothing.clear();
    layer.means = {};
    noise -= promotions[i].noise_removed;
    if (noise > goal && i + 2 < promotions.size()) continue;
    candidates.push_back(plan);
    goal = noise * kNoiseBetweenCandidates;
  }
  return candidates;
}

// Writes a plan's model for real, and runs it as a user would.
class Trials {
 public:
  Trials(const SourceModel& model, const Format& format, const WriteOptions& options, const Engine& engine,
         Reference& reference, std::vector<Sample> samples, std::vector<Outcome> wanted)
      : model_(model),
        format_(format),
        options_(options),
        engine_(engine),
        reference_(reference),
        samples_(std::move(samples)),
        wanted_(std::move(wanted)) {
    for (size_t i = 0; i < wanted_.size() && reference.task_check().counts_words; ++i)
      words_ += edits_of(i, {}).reference_length;
  }

  int64_t words() const { return words_; }

  // Sets the plan's drift, and returns its model's bytes. With `give_up`, stops once the budget is spent.
  uint64_t measure(Plan& plan, bool give_up, Monitor& monitor) {
    const StagedFolder folder(reference_.scratch());
    const Manifest manifest =
        write_bundle(model_, plan.applied_to(reference_.layout()), "", format_, {options_}, folder.path(), monitor);
    uint64_t bytes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder.path()))
      bytes += entry.is_regular_file() ? entry.file_size() : 0;
    const Bundle bundle(folder.path(), manifest, options_.precision, engine_);
    const std::string title = fmt("Trying {}", format_bytes(bytes));
    plan.drift = words_ > 0 ? word_drift(bundle, give_up ? plan.max_drift : INFINITY, title, monitor)
                            : output_drift(bundle, title, monitor);
    return bytes;
  }

 private:
  EditCounts edits_of(size_t index, const Outcome& found) const {
    return reference_.task_check()
        .score({.samples = {&samples_[index], 1}, .wanted = {&wanted_[index], 1}, .found = {&found, 1}})
        .edits;
  }

  double word_drift(const Bundle& bundle, double limit, std::string_view title, Monitor& monitor) const {
    const Exercise loop = reference_.load_loop(bundle);
    const auto total = static_cast<double>(samples_.size());
    EditCounts edits;
    const auto drift = [&] { return static_cast<double>(edits.errors()) / static_cast<double>(words_); };
    for (size_t i = 0; i < samples_.size() && drift() <= limit; ++i) {
      monitor.progress(title, static_cast<double>(i), total, Monitor::Unit::items);
      edits += edits_of(i, run_timed(loop, samples_[i], monitor));
    }
    monitor.progress(title, total, total, Monitor::Unit::items);
    return drift();
  }

  double output_drift(const Bundle& bundle, std::string_view title, Monitor& monitor) const {
    GraphComparison comparison(bundle, kMostCalls);
    reference_.run(samples_, comparison.hooks(), title, monitor);
    double drift = 0;
    for (const auto& [name, compared] : comparison.results()) {
      require(compared.error.empty(), "{}: {}", name, compared.error);
      drift = std::max(drift, largest_drift(compared.outputs));
    }
    return drift;
  }

  const SourceModel& model_;
  const Format& format_;
  WriteOptions options_;
  const Engine& engine_;
  Reference& reference_;
  std::vector<Sample> samples_;
  std::vector<Outcome> wanted_;
  int64_t words_ = 0;
};

// Every other candidate is tried until one passes, and then the one that was skipped. A failure is quick to see.
Plan smallest_within_budget(std::vector<Plan> candidates, Trials& trials, Monitor& monitor) {
  const size_t last = candidates.size() - 1;
  for (size_t failed = 0, next = 0;; failed = std::exchange(next, std::min(next + 2, last))) {
    Plan& plan = candidates[next];
    const uint64_t bytes = trials.measure(plan, /*give_up=*/next != last, monitor);
    if (plan.drift <= plan.max_drift) {
      if (next < failed + 2) return plan;
      trials.measure(candidates[next - 1], /*give_up=*/true, monitor);
      return candidates[next - 1].drift <= plan.max_drift ? candidates[next - 1] : plan;
    }
    require(
        next != last,
        "a drift of {:.4g}% cannot be met: with nearly every layer at fp16 ({}), {:.3g}% was reached. Allow more, or "
        "use `precision=fp16` or fp32",
        100 * plan.max_drift, format_bytes(bytes), 100 * plan.drift);
  }
}

std::string summary_of(const Plan& plan) {
  std::vector<std::string> counts;
  for (const Precision precision : {Precision::int4, Precision::int8, Precision::fp16}) {
    if (const auto count = std::ranges::count(plan.layers, precision, &PlannedLayer::precision); count > 0)
      counts.push_back(fmt("{} at {}", count, name_of(precision)));
  }
  return fmt("The drift is {:.2f}%, within {:.4g}%. Layers: {}.", 100 * plan.drift, 100 * plan.max_drift, join(counts));
}

}  // namespace

Plan calibrate(const SourceModel& model, const Layout& layout, const Format& format, const WriteOptions& options,
               const Budget& budget, const fs::path& place, int threads, Monitor& monitor) {
  const std::shared_ptr<Engine> engine = open_checking_engine(format.name, {.threads = threads});
  Reference reference(model.family(), layout, *engine, place, threads);
  Plan plan{model.digest(), options.precision, options.group_size, budget.max_drift};
  const std::vector<Sample> samples = samples_for(reference, budget, monitor);
  LayerCosts costs(reference, plan);
  const std::vector<Outcome> wanted = reference.run(samples, costs.hooks(monitor), "Running fp32", monitor);

  Trials trials(model, format, options, *engine, reference, samples, wanted);
  require(trials.words() > 0 || wanted.empty() || !reference.task_check().counts_words,
          "the fp32 model transcribes no words in the calibration audio; give speech in its language with `calibrate`");
  if (const double least = 4 / std::max(budget.max_drift, 0.001);
      trials.words() > 0 && static_cast<double>(trials.words()) < least) {
    monitor.note(
        fmt("There are only {} words to calibrate on; for a budget that holds on other speech, give {:.0f} or "
            "more with `calibrate`.",
            trials.words(), least));
  }
  plan.layers = costs.measure(monitor);
  require(!plan.layers.empty(), "this model has no layer that can be quantized");
  plan = smallest_within_budget(candidates_from(plan, format), trials, monitor);
  monitor.note(summary_of(plan));
  return plan;
}

}  // namespace voxport
