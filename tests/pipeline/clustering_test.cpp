// Clustering and scoring against SciPy, pyannote.audio and pyannote.metrics, and against trying everything.
#include <numeric>
#include <random>
#include <set>

#include "checkpoint/tensors/npz.h"
#include "pipeline/clustering/assignment.h"
#include "pipeline/clustering/linkage.h"
#include "pipeline/speakers/clustering_model.h"
#include "pipeline/speakers/error_rate.h"
#include "support/support.h"

namespace voxport {
namespace {

Tensor recorded(const std::string& name) { return read_npz(fixture("speakers") / "expected.npz").at(name).load(); }

template <class Number>
std::vector<std::vector<Number>> recorded_rows(const std::string& name) {
  const Tensor matrix = recorded(name);
  std::vector<std::vector<Number>> rows;
  for (int64_t row = 0; row < matrix.size(0); ++row) {
    const std::span<const Number> values = matrix.row(row).values<Number>();
    rows.emplace_back(values.begin(), values.end());
  }
  return rows;
}

std::vector<size_t> recorded_numbers(const std::string& name) {
  const Tensor numbers = recorded(name);
  return {numbers.values<int64_t>().begin(), numbers.values<int64_t>().end()};
}

TEST(Linkage, GivesSciPysClusters) {
  std::vector<Embedding> points = recorded_rows<float>("points");
  for (Embedding& point : points) point = normalized(point);
  std::map<size_t, size_t> renumbered;
  std::vector<size_t> expected;
  for (const size_t label : recorded_numbers("linkage"))
    expected.push_back(renumbered.try_emplace(label, renumbered.size()).first->second);
  ASSERT_GT(renumbered.size(), 4) << "the fixture has four voices, and VBx needs more clusters to start from";
  ASSERT_LT(renumbered.size(), 100);
  EXPECT_EQ(centroid_linkage(points, 0.6), expected);
  EXPECT_THAT(centroid_linkage(std::span(points).first(1), 0.6), ElementsAre(0));
  EXPECT_THAT(centroid_linkage(std::vector(5, points[0]), 0.6), testing::Each(0));
}

TEST(Vbx, GivesPyannotesShares) {
  const ClusteringModel model = ClusteringModel::read(fixture("speakers") / "pipeline");
  const auto shares = vbx(recorded_rows<float>("points"), recorded_numbers("linkage"), model.plda, model.vbx);
  const auto expected = recorded_rows<float>("shares");
  ASSERT_EQ(shares.size(), expected.size());
  for (size_t i = 0; i < shares.size(); ++i)
    EXPECT_THAT(shares[i], testing::Pointwise(testing::FloatNear(1e-3F), expected[i]));
}

TEST(Assignment, IsSciPys) {
  EXPECT_THAT(best_assignment(recorded_rows<double>("gains")), ElementsAreArray(recorded_numbers("columns")));
  EXPECT_THAT(best_assignment({}), testing::IsEmpty());
  EXPECT_THAT(best_assignment({{}, {}}), ElementsAre(std::nullopt, std::nullopt));
}

TEST(Assignment, NoOtherGainsMore) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const size_t rows = 1 + (random() % 5);
    const size_t columns = 1 + (random() % 5);
    std::vector gains(rows, std::vector<double>(columns));
    for (auto& row : gains) std::ranges::generate(row, [&] { return static_cast<double>(random() % 7) - 3; });
    std::vector<size_t> order(std::max(rows, columns));
    std::iota(order.begin(), order.end(), 0);
    double best = -1e9;
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
      double total = 0;
      for (size_t row = 0; row < rows; ++row) total += order[row] < columns ? gains[row][order[row]] : 0;
      best = std::max(best, total);
    }
    double found = 0;
    std::set<size_t> taken;
    const auto chosen = best_assignment(gains);
    for (size_t row = 0; row < rows; ++row) {
      if (const auto column = chosen[row]; column && taken.insert(*column).second) found += gains[row][*column];
    }
    EXPECT_EQ(taken.size(), std::min(rows, columns));
    EXPECT_EQ(found, best);
  }
}

TEST(SpeakerErrors, AreThoseOfPyannoteMetrics) {
  const auto turns = [](const char* name) { return parse_rttm(recorded(name).bytes()).at("talk"); };
  const SpeakerErrors errors = speaker_errors(turns("reference"), turns("found"));
  const Tensor expected = recorded("errors");
  EXPECT_THAT((std::array{errors.speech, errors.missed, errors.false_alarm, errors.confusion}),
              testing::Pointwise(testing::DoubleNear(1e-6), expected.values<double>()));
  EXPECT_NEAR(speaker_errors(turns("found"), turns("found")).rate(), 0, 1e-9);
  EXPECT_EQ(speaker_errors({}, turns("found")).rate(), 1);
  EXPECT_EQ(speaker_errors({}, {}).rate(), 0);
}

TEST(Rttm, KeepsNamesInOneFieldAndNamesABadLine) {
  const std::string text = to_rttm(std::vector<Turn>{{0.5, 2.75, "Zoë\u00a0de\nla Mare"}}, "my talk");
  EXPECT_EQ(text, "SPEAKER my_talk 1 0.500 2.250 <NA> <NA> Zoë_de_la_Mare <NA> <NA>\n");
  const auto turns = parse_rttm(";; made by hand\nSPKR-INFO a 1 <NA>\n\n  " + replace_all(text, " ", "\t"));
  EXPECT_EQ(turns.at("my_talk").at(0).end, 2.75);
  EXPECT_THAT(error_of([&] { parse_rttm(text + "SPEAKER a 1 1,5 2 <NA> <NA> b"); }),
              HasSubstr("line 2: expected seconds"));
  EXPECT_THAT(error_of([] { parse_rttm("0.5 2.0 Ann"); }), HasSubstr("expected a line of RTTM"));
}

}  // namespace
}  // namespace voxport
