// The searches against brute force, on cases small enough to list every path.
#include <cmath>
#include <map>
#include <random>

#include "decode/beam.h"
#include "decode/ctc.h"
#include "decode/scores.h"
#include "decode/time_warp.h"
#include "decode/transducer.h"
#include "support/support.h"

namespace voxport {
namespace {

using Ids = std::vector<int64_t>;
using Texts = std::vector<std::string>;
using testing::AllOf;

Speller speller_for(const Texts& texts) {
  return {std::ssize(texts), [texts](int64_t token) { return texts[token]; }};
}

const Speller& byte_speller() {
  static const Speller speller(256, [](int64_t byte) { return std::string(1, static_cast<char>(byte)); });
  return speller;
}

Hotwords::Match match_of(const Hotwords& hotwords, const Ids& tokens) {
  Hotwords::Match match;
  for (const int64_t token : tokens) match = hotwords.after(match, token);
  return match;
}

Ids bytes_of(std::string_view text) {
  Ids ids;
  for (const uint8_t byte : text) ids.push_back(byte);
  return ids;
}

float bonus_of(const Texts& list, std::string_view text) {
  const Hotwords hotwords(byte_speller(), list);
  return hotwords.final_bonus(match_of(hotwords, bytes_of(text)));
}

TEST(Hotwords, RewardWholeWordsWhereScriptsHaveThem) {
  const float once = bonus_of({"Ann"}, "Ann");
  EXPECT_GT(once, 0);
  EXPECT_EQ(bonus_of({"Ann", " Ann\r", ""}, "see \"Ann\", Ann's"), 2 * once);
  EXPECT_EQ(bonus_of({"Ann"}, "Anna JoAnn ann Ann\u00e9"), 0);
  EXPECT_EQ(bonus_of({"ann"}, "Ann"), once);
  EXPECT_EQ(bonus_of({"Яна"}, "Яна и Янаки"), once);
  EXPECT_GT(bonus_of({"東京"}, "東東京都"), 0);
  EXPECT_EQ(bonus_of({"New York", "New York City"}, "New York City"), bonus_of({"New York City"}, "New York City"));
  EXPECT_EQ(bonus_of({"New Yorker", "York"}, "New York"), bonus_of({"York"}, "York"));
}

TEST(Hotwords, LendUntilAMatchFails) {
  const Hotwords hotwords(byte_speller(), Texts{"voxport"});
  const auto lent = [&](std::string_view text) { return hotwords.bonus(match_of(hotwords, bytes_of(text))); };
  EXPECT_GT(lent("a vox"), lent("a vo"));
  EXPECT_EQ(lent("a voxe"), 0);
  EXPECT_EQ(lent("a voxport"), lent("a voxport is"));
  EXPECT_EQ(bonus_of({"voxport"}, "a vox"), 0);
}

TEST(Hotwords, CountAsASearchOfTheTextWould) {
  std::mt19937 random(1);
  const auto words = [&](size_t count) {
    std::string text;
    for (size_t i = 0; i < count; ++i) text += std::array{"a ", "b ", "ab "}[random() % 3];
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    const Texts list = {words(2), words(2)};
    if (list[0] == list[1]) continue;
    const std::string text = " " + words(12);
    float expected = 0;
    for (const std::string& hotword : list) {
      for (size_t at = 0; (at = text.find(" " + hotword, at)) != std::string::npos; ++at)
        expected += bonus_of({hotword}, hotword);
    }
    EXPECT_NEAR(bonus_of(list, text), expected, 1e-3) << list[0] << "|" << list[1] << "|" << text;
  }
}

TEST(Hotwords, TakeTheModelsLetterCaseOrAreRefused) {
  const Speller capitals = speller_for({"", " ", "A", "B", " CD"});
  EXPECT_THAT(capitals.spell("Ab  ba").forms, ElementsAre("AB BA"));
  EXPECT_THAT(capitals.spell("cda").forms, ElementsAre("CDA"));
  EXPECT_THAT(capitals.spell("Ab\u00e9").problem, AllOf(HasSubstr("'Ab\u00e9'"), HasSubstr("'\u00c9'")));
  EXPECT_THAT(capitals.spell(std::string(201, 'A')).problem, HasSubstr("limit is 200"));
}

Ids tokens_of(const std::vector<Emission>& emissions) {
  Ids tokens(emissions.size());
  std::ranges::transform(emissions, tokens.begin(), &Emission::token);
  return tokens;
}

// Of texts and their probabilities.
Ids best_of(const std::map<Ids, double>& totals, const Hotwords& hotwords) {
  return std::ranges::max_element(totals, {},
                                  [&](const auto& entry) {
                                    return std::log(entry.second) +
                                           hotwords.final_bonus(match_of(hotwords, entry.first));
                                  })
      ->first;
}

constexpr int64_t kBlank = 3;

Beam exhaustive_beam(bool with_hotword) {
  static const Speller speller = speller_for({"a", "b", " ", ""});
  return {100000, Hotwords(speller, with_hotword ? Texts{"ba"} : Texts{}), 1000};
}

TEST(CtcSearch, FindsTheLikeliestTextAndItsBestAlignment) {
  constexpr int64_t kFrames = 5;
  int unlike_greedy = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    const Tensor scores = random_tensor({kFrames, 4}, seed, 1.5F);
    const std::span<const float> values = scores.values<float>();
    std::map<Ids, double> totals;
    std::map<Ids, std::pair<double, Ids>> alignments;
    for (int64_t path = 0; path < 1 << (2 * kFrames); ++path) {
      Ids tokens;
      Ids frames;
      double score = 0;
      for (int64_t frame = 0, previous = kBlank; frame < kFrames; ++frame) {
        const int64_t label = (path >> (2 * frame)) % 4;
        score += values[(frame * 4) + label];
        if (std::exchange(previous, label) == label || label == kBlank) continue;
        tokens.push_back(label);
        frames.push_back(frame);
      }
      totals[tokens] += std::exp(score);
      alignments[tokens] = std::max(alignments[tokens], {std::exp(score), frames});
    }
    const Beam beam = exhaustive_beam(seed % 2 == 1);
    const std::vector<Emission> found = search_ctc(scores, kBlank, beam);
    ASSERT_EQ(tokens_of(found), best_of(totals, beam.hotwords)) << seed;
    for (size_t i = 0; i < found.size(); ++i) EXPECT_EQ(found[i].frame, alignments[tokens_of(found)].second[i]) << seed;
    unlike_greedy += tokens_of(found) != tokens_of(greedy_ctc(scores, kBlank)) ? 1 : 0;
  }
  EXPECT_GT(unlike_greedy, 5);
}

TEST(Beam, FalseStartsDoNotCrowdOutWhatWasSaid) {
  const Beam beam{2, Hotwords(byte_speller(), Texts{"abcdef", "uvwxyz"})};
  std::vector<Path> paths = {
      {-0.1, {}}, {-0.2, match_of(beam.hotwords, bytes_of("abc"))}, {-0.3, match_of(beam.hotwords, bytes_of("uvw"))}};
  beam.prune(paths);
  ASSERT_EQ(paths.size(), 2);
  EXPECT_EQ(std::pair(paths[0].score, paths[1].score), std::pair(-0.2, -0.1));
}

// Its logits are drawn from the frame and the tokens so far.
class RandomTransducer : public Transducer {
 public:
  RandomTransducer(unsigned seed, int64_t durations) : seed_(seed), durations_(durations) {}

  Choice at(int64_t frame, const Ids& history) const {
    uint64_t key = extended_key(seed_, frame);
    for (const int64_t token : history) key = extended_key(key, token);
    const Tensor all = random_tensor({4 + durations_}, static_cast<unsigned>(key), 2);
    return {.logits = all.rows(0, 4), .duration_logits = durations_ > 0 ? all.rows(4, durations_) : Tensor()};
  }

  void predict(const Ids& rows, const Ids& tokens) override {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (tokens[i] != kBlank) histories_.at(rows[i]).push_back(tokens[i]);
    }
  }
  std::vector<Choice> join(const Ids& rows, const Ids& frames) override {
    std::vector<Choice> choices(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) choices[i] = at(frames[i], histories_.at(rows[i]));
    return choices;
  }
  void select_rows(const Ids& rows) override {
    std::vector<Ids> kept(rows.size());
    std::ranges::transform(rows, kept.begin(), [&](int64_t row) { return histories_.at(row); });
    histories_ = kept;
  }

 private:
  unsigned seed_;
  int64_t durations_;
  std::vector<Ids> histories_{1};
};

std::map<Ids, double> every_text(const RandomTransducer& model, int64_t length, const TransducerRule& rule) {
  std::map<Ids, double> totals;
  std::function<void(const Ids&, int64_t, int64_t, double)> walk = [&](const Ids& tokens, int64_t frame,
                                                                       int64_t on_frame, double probability) {
    if (frame >= length) return void(totals[tokens] += probability);
    const Transducer::Choice choice = model.at(frame, tokens);
    for (int64_t token = 0; token <= kBlank; ++token) {
      Ids longer = tokens;
      if (token != kBlank) longer.push_back(token);
      for (int64_t index = 0; index < std::max<int64_t>(1, std::ssize(rule.durations)); ++index) {
        const bool tdt = !rule.durations.empty();
        int64_t skip = tdt ? rule.durations[index] : 0;
        if (skip == 0 && (token == kBlank || on_frame + 1 == rule.max_symbols)) skip = 1;
        walk(longer, frame + skip, skip > 0 ? 0 : on_frame + 1,
             probability * probability_of(token, choice.logits.values<float>()) *
                 (tdt ? probability_of(index, choice.duration_logits.values<float>()) : 1));
      }
    }
  };
  walk({}, 0, 0, 1);
  return totals;
}

TEST(TransducerSearch, FindsTheLikeliestTextOfAnRnntAndOfATdt) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const TransducerRule rule{.blank = kBlank, .durations = seed % 2 == 0 ? Ids{} : Ids{0, 2}, .max_symbols = 2};
    const Beam beam = exhaustive_beam(seed % 4 >= 2);
    RandomTransducer model(seed, std::ssize(rule.durations));
    const Ids expected = best_of(every_text(model, 3, rule), beam.hotwords);
    EXPECT_EQ(tokens_of(search_transducer(model, 3, rule, beam, Monitor())), expected) << seed;
  }
  RandomTransducer model(0, 0);
  EXPECT_TRUE(search_transducer(model, 0, {.blank = kBlank}, {4}, Monitor()).empty());
}

TEST(TimeWarp, FindsTheBestOfAllPaths) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const int64_t tokens = 1 + (seed % 5);
    const int64_t frames = 1 + (seed % 7);
    const Tensor scores = random_tensor({tokens, frames}, seed);
    std::pair<float, Ids> best{-INFINITY, {}};
    std::function<void(int64_t, int64_t, float, Ids)> walk = [&](int64_t token, int64_t frame, float sum, Ids entries) {
      if (token == tokens || frame == frames) return;
      entries.resize(token + 1, frame);
      sum += scores.values<float>()[(token * frames) + frame];
      if (token == tokens - 1 && frame == frames - 1) best = std::max(best, {sum, entries});
      for (const int move : {1, 2, 3}) walk(token + (move / 2), frame + (move % 2), sum, entries);
    };
    walk(0, 0, 0, {});
    EXPECT_EQ(warp_times(scores), best.second) << seed;
  }
}

}  // namespace
}  // namespace voxport
