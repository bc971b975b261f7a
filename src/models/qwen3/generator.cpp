#include "models/qwen3/generator.h"

#include <algorithm>
#include <limits>

#include "base/profile.h"

namespace voxport::qwen3 {
namespace {

// The most that the rows' caches may come to together; each position takes 115 kB in an int8 build.
constexpr int64_t kCachedPositions = 6000;

}  // namespace

bool ends_in_loop(std::span<const int64_t> codes) {
  constexpr size_t kShortestLoop = 40;
  constexpr size_t kLongestPattern = 50;
  for (size_t period = 1; period <= kLongestPattern; ++period) {
    const size_t length = std::max(kShortestLoop, 3 * period);
    if (length > codes.size()) break;
    const std::span<const int64_t> end = codes.last(length);
    if (std::ranges::equal(end.first(length - period), end.subspan(period))) return true;
  }
  return false;
}

void Generator::Row::read(const TalkerOutput& output, int64_t row) {
  const auto copy = [&](const Tensor& all, std::vector<float>& own) {
    const std::span<const float> values = all.values<const float>().subspan(row * all.size(2), all.size(2));
    own.assign(values.begin(), values.end());
  };
  copy(output.logits, logits);
  copy(output.hidden, hidden);
}

Generator::Generator(const LanguageModel& model, const CodeSampling& sampling)
    : model_(model),
      sampling_(sampling),
      talker_(model.open_talker()),
      predictor_(model),
      hidden_(Tensor::uninitialized(DType::f32, {talker_->most_rows(), 1, model.settings().talker.width})) {}

bool Generator::has_room() const {
  int64_t longest = 0;
  for (const Row& row : rows_) longest = std::max(longest, row.prompt.prefill().size(1) + row.attempt->max_frames);
  const int64_t rows = std::ssize(rows_) + 1;
  return rows <= talker_->most_rows() && rows * longest <= kCachedPositions;
}

void Generator::add(std::shared_ptr<Attempt> attempt, Prompt prompt, uint64_t seed) {
  const ProfiledStage stage("joining the batch");
  const TalkerOutput output = talker_->add(prompt.prefill());
  attempt->codes.reserve(attempt->max_frames * model_.settings().groups);
  Row row{std::move(attempt), std::move(prompt), Sampler(seed)};
  row.first_codes.reserve(row.attempt->max_frames);
  row.distinct_codes.reserve(row.attempt->max_frames);
  row.read(output, 0);
  rows_.push_back(std::move(row));
}

void Generator::sample_first_code(Row& row) const {
  constexpr float kNever = -std::numeric_limits<float>::infinity();
  const Settings& c = model_.settings();
  Attempt& attempt = *row.attempt;
  const int64_t frames = std::ssize(row.first_codes);
  // Of the control ids, only the end can be sampled.
  const float end_score = frames < attempt.min_frames ? kNever : row.logits[c.codec.end];
  penalize_repeats(row.logits, row.distinct_codes, sampling_.repetition_penalty);
  std::fill(row.logits.begin() + c.predictor.vocabulary, row.logits.end(), kNever);
  row.logits[c.codec.end] = end_score;

  const int64_t code = row.sampler.sample(row.logits, sampling_.first);
  if (code == c.codec.end) {
    attempt.ending = Ending::finished;
  } else if (frames >= attempt.max_frames) {
    attempt.ending = attempt.is_forced() ? Ending::finished : Ending::length_limit;
  } else if (frames >= attempt.min_frames && ends_in_loop(row.first_codes)) {
    attempt.ending = Ending::loop;
  } else {
    row.first_codes.push_back(code);
    if (std::ranges::count(row.distinct_codes, code) == 0) row.distinct_codes.push_back(code);
  }
}

void Generator::drop_ended_rows() {
  const auto has_ended = [](const Row& row) { return row.attempt->ending.has_value(); };
  if (std::ranges::none_of(rows_, has_ended)) return;
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(rows_); ++i) {
    if (!has_ended(rows_[i])) kept.push_back(i);
  }
  talker_->keep(kept);
  std::erase_if(rows_, has_ended);
}

void Generator::step() {
  const ProfiledStage stage("sampling codes");
  for (Row& row : rows_) {
    if (!row.attempt->ending) sample_first_code(row);
  }
  drop_ended_rows();
  if (rows_.empty()) return;

  const int64_t count = std::ssize(rows_);
  const int64_t groups = model_.settings().groups;
  const int64_t width = model_.settings().talker.width;
  frames_.resize(count * groups);
  for (int64_t i = 0; i < count; ++i) {
    frames_[i * groups] = rows_[i].first_codes.back();
    std::ranges::copy(rows_[i].hidden, hidden_.values<float>().begin() + (i * width));
  }
  predictor_.complete(hidden_.rows(0, count), frames_, [this](int64_t i, std::span<const float> logits) {
    return rows_[i].sampler.sample(logits, sampling_.others);
  });

  const Tensor inputs = model_.embed_frames(frames_).reshaped({count, 1, width});
  for (int64_t i = 0; i < count; ++i) {
    Row& row = rows_[i];
    row.attempt->codes.insert(row.attempt->codes.end(), frames_.begin() + (i * groups),
                              frames_.begin() + ((i + 1) * groups));
    row.prompt.add_text(std::ssize(row.first_codes) - 1, inputs.values<float>().subspan(i * width, width));
  }
  const TalkerOutput output = talker_->next(inputs);
  for (int64_t i = 0; i < count; ++i) rows_[i].read(output, i);
}

}  // namespace voxport::qwen3
