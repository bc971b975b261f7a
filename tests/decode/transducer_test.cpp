#include "decode/transducer.h"

#include <map>
#include <random>

#include "support/support.h"

namespace voxport {
namespace {

constexpr int64_t kTransducerBlank = 9;
using Choice = Transducer::Choice;
using Rows = std::vector<int64_t>;

// Its choice is a function of the row, the frame and every token that the row's predictor was given.
class Scripted : public Transducer {
 public:
  using Script = std::function<Choice(int64_t row, int64_t frame, const Rows& history)>;
  explicit Scripted(Script script) : script_(std::move(script)) {}

  void predict(const Rows& rows, const Rows& tokens) override {
    ++predictions;
    for (size_t i = 0; i < rows.size(); ++i) histories[rows[i]].push_back(tokens.at(i));
  }
  std::vector<Choice> join(const Rows& rows, const Rows& frames) override {
    std::vector<Choice> choices(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) choices[i] = script_(rows[i], frames.at(i), histories.at(rows[i]));
    return choices;
  }
  void select_rows(const Rows& /*rows*/) override { FAIL(); }

  int64_t predictions = 0;
  std::map<int64_t, Rows> histories;

 private:
  Script script_;
};

// A token and its frame.
using Placed = std::pair<int64_t, int64_t>;

std::vector<Placed> placed(const std::vector<Emission>& emissions) {
  std::vector<Placed> all(emissions.size());
  std::ranges::transform(emissions, all.begin(), [](const Emission& each) { return Placed{each.token, each.frame}; });
  return all;
}

// One row, whose joint gives `choices` in turn.
std::vector<Placed> decode(const std::vector<Choice>& choices, int64_t frames, const TransducerRule& rule) {
  size_t next = 0;
  Scripted model([&](int64_t, int64_t, const Rows&) { return choices.at(next++); });
  const std::vector<Emission> emissions = greedy_transducer(model, Rows{frames}, rule, Monitor()).at(0);
  EXPECT_EQ(next, choices.size());
  return placed(emissions);
}

TEST(Transducer, AnRnntMovesOnAtABlankOrAtTheLimit) {
  EXPECT_THAT(decode({{1}, {kTransducerBlank}, {kTransducerBlank}, {2}, {3}, {4}, {kTransducerBlank}}, 4,
                     {.blank = kTransducerBlank, .max_symbols = 2}),
              ElementsAre(Placed{1, 0}, Placed{2, 2}, Placed{3, 2}, Placed{4, 3}));
}

TEST(Transducer, ATdtMovesByItsDurations) {
  const TransducerRule rule{.blank = kTransducerBlank, .durations = {0, 2, 5}, .max_symbols = 2};
  // A blank moves at least one frame, and a token whose duration runs past the end still counts.
  EXPECT_THAT(decode({{kTransducerBlank, 0}, {kTransducerBlank, 1}, {1, 2}}, 4, rule), ElementsAre(Placed{1, 3}));
  // The limit adds nothing to a token that moves the frame itself.
  EXPECT_THAT(decode({{1, 0}, {2, 1}, {3, 0}, {4, 0}, {5, 1}}, 4, rule),
              ElementsAre(Placed{1, 0}, Placed{2, 0}, Placed{3, 2}, Placed{4, 2}, Placed{5, 3}));
  EXPECT_THAT(error_of([&] { decode({{1, 3}}, 4, rule); }), HasSubstr("duration 3"));
}

TEST(Transducer, RowsOfABatchAreAsAloneAndShareTheirPredictions) {
  const TransducerRule rule{.blank = kTransducerBlank, .durations = {0, 1, 2}, .max_symbols = 3};
  const auto script = [](int64_t row, int64_t frame, const Rows& history) {
    Rows seeds = history;
    seeds.insert(seeds.end(), {row, frame});
    std::seed_seq sequence(seeds.begin(), seeds.end());
    std::mt19937 random(sequence);
    return Choice{std::min(kTransducerBlank, static_cast<int64_t>(random() % 16)), static_cast<int64_t>(random() % 3)};
  };
  const Rows lengths = {40, 0, 1, 75, 13};
  Scripted batch(script);
  const auto together = greedy_transducer(batch, lengths, rule, Monitor());
  int64_t most = 0;
  for (int64_t row = 0; row < std::ssize(lengths); ++row) {
    Scripted alone([&](int64_t, int64_t frame, const Rows& history) { return script(row, frame, history); });
    EXPECT_EQ(placed(together[row]), placed(greedy_transducer(alone, Rows{lengths[row]}, rule, Monitor()).at(0)));
    EXPECT_EQ(std::ranges::count(batch.histories[row], kTransducerBlank), lengths[row] > 0 ? 1 : 0);
    most = std::max(most, alone.predictions);
  }
  EXPECT_GT(most, 20);
  EXPECT_EQ(batch.predictions, most);
}

TEST(Transducer, StopsWhenCancelled) {
  RecordingMonitor monitor;
  Scripted model([&](int64_t, int64_t frame, const Rows&) {
    EXPECT_FALSE(std::exchange(monitor.cancel, frame == 5));
    return Choice{kTransducerBlank};
  });
  EXPECT_FALSE(error_of([&] { greedy_transducer(model, Rows{100}, {.blank = kTransducerBlank}, monitor); }).empty());
}

}  // namespace
}  // namespace voxport
