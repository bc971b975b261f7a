#include "pipeline/speakers/voices.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "pipeline/clustering/linkage.h"

namespace voxport {
namespace {

// A stretch helps to find the voices if its speaker is alone for this much longer than overlapped.
constexpr double kLeastClearSeconds = 1.55;
// Linkage and VBx take this many stretches at once, which is about 40 minutes.
constexpr size_t kBlockStretches = 1500;
// VBx's penalty suits long recordings, and merges the people of short ones. So a short one gets a part of it.
constexpr double kSecondsForFullPenalty = 600;
constexpr double kLeastPenaltyShare = 0.375;
// By voice_similarity. Clusters that are more alike than the first are one person, unless more are asked for. Those
// more alike than the second are one in any case.
constexpr double kSameVoice = 0.54;
constexpr double kSurelySameVoice = 0.8;
// Less speech than this is no evidence of another person.
constexpr double kLeastVoiceSeconds = 1.5;

using Members = std::vector<const PlacedStretch*>;

double clear_seconds(const PlacedStretch* placed) {
  return placed->stretch->seconds - placed->stretch->overlapped_seconds;
}

struct Cluster {
  // Windows overlap, so each frame counts once.
  Cluster(Members stretches, double frame_seconds) : members(std::move(stretches)) {
    std::ranges::sort(members);
    std::vector<bool> counted;
    size_t lane = 0;
    int64_t origin = 0;
    for (const PlacedStretch* placed : members) {
      const auto& [stretch, window, its_lane] = *placed;
      add_scaled(voice.centroid, stretch->voice, static_cast<float>(std::max(clear_seconds(placed), 0.01)));
      const int64_t passed = its_lane == lane ? window->first_frame - origin : std::ssize(counted);
      counted.erase(counted.begin(), counted.begin() + std::min<int64_t>(passed, std::ssize(counted)));
      counted.resize(window->speaking.size());
      lane = its_lane;
      origin = window->first_frame;
      for (int64_t frame = stretch->first; frame < stretch->end; ++frame) {
        if (window->speaking[frame] != 1U << stretch->local_speaker || counted[frame]) continue;
        counted[frame] = true;
        voice.seconds += frame_seconds;
      }
    }
  }

  Members members;
  Voice voice;
};

double similarity(const Cluster& a, const Cluster& b) {
  return voice_similarity(a.voice.centroid, a.voice.seconds, b.voice.centroid, b.voice.seconds);
}

// Ward's: what joining them would add to the spread. It joins a small cluster before two large ones.
double spread_between(const Cluster& a, const Cluster& b) {
  const double weight = a.voice.seconds * b.voice.seconds / (a.voice.seconds + b.voice.seconds + 1e-9);
  return weight * (1 - cosine(a.voice.centroid, b.voice.centroid));
}

class VoiceFinder {
 public:
  VoiceFinder(const ClusteringModel& model, const VoiceSearch& search, const Monitor& monitor)
      : model_(model), search_(search), monitor_(monitor) {}

  void add_block(const Members& block) {
    std::vector<Embedding> voices;
    std::vector<Embedding> directions;
    for (const PlacedStretch* placed : block) {
      voices.push_back(placed->stretch->voice);
      directions.push_back(normalized(voices.back()));
    }
    // With a longer step than pyannote's second, each embedding stands for several.
    const double length = cluster_of(block).voice.seconds / kSecondsForFullPenalty;
    VbxSettings settings = model_.vbx;
    settings.speaker_penalty *= std::clamp(length, kLeastPenaltyShare, 1.0) / search_.step_seconds;
    std::vector<Embedding> centroids;
    for (const auto& shares :
         vbx(voices, centroid_linkage(directions, model_.linkage_distance), model_.plda, settings)) {
      centroids.emplace_back();
      for (size_t i = 0; i < voices.size(); ++i) add_scaled(centroids.back(), voices[i], shares[i]);
    }
    std::ranges::move(around(block, centroids), std::back_inserter(clusters_));
    merge_while(1, [](const Cluster& a, const Cluster& b) { return similarity(a, b) - kSameVoice; });
  }

  std::vector<Voice> finish() {
    std::ranges::stable_sort(clusters_, std::greater(), [](const Cluster& each) { return each.voice.seconds; });
    while (clusters_.size() > search_.least && clusters_.back().voice.seconds < kLeastVoiceSeconds)
      clusters_.pop_back();
    merge_while(search_.most, [](const Cluster& a, const Cluster& b) { return 1 / (spread_between(a, b) + 1); });
    while (clusters_.size() < search_.least && split_one()) monitor_.throw_if_cancelled();
    std::vector<Voice> voices(clusters_.size());
    std::ranges::transform(clusters_, voices.begin(), &Cluster::voice);
    return voices;
  }

 private:
  Cluster cluster_of(Members members) const { return {std::move(members), search_.frame_seconds}; }

  // Each stretch goes to the nearest centroid. One that gets none is dropped.
  std::vector<Cluster> around(const Members& stretches, std::span<const Embedding> centroids) const {
    std::vector<Members> groups(centroids.size());
    for (const PlacedStretch* placed : stretches) {
      const auto likeness = [&](const Embedding& centroid) { return cosine(centroid, placed->stretch->voice); };
      groups[std::ranges::max_element(centroids, {}, likeness) - centroids.begin()].push_back(placed);
    }
    std::vector<Cluster> clusters;
    for (Members& group : groups) {
      if (!group.empty()) clusters.push_back(cluster_of(std::move(group)));
    }
    return clusters;
  }

  // Joins the two with the highest `pull` for as long as that is above zero, and there are more than `least`.
  void merge_while(size_t least, double (*pull)(const Cluster&, const Cluster&)) {
    while (clusters_.size() > least) {
      monitor_.throw_if_cancelled();
      std::tuple<double, size_t, size_t> best{};
      for (size_t a = 0; a < clusters_.size(); ++a) {
        for (size_t b = 0; b < a; ++b) best = std::max(best, {pull(clusters_[a], clusters_[b]), a, b});
      }
      const auto [strongest, gone, kept] = best;
      if (!(strongest > 0)) return;
      Members both = std::move(clusters_[kept].members);
      both.insert(both.end(), clusters_[gone].members.begin(), clusters_[gone].members.end());
      clusters_[kept] = cluster_of(std::move(both));
      clusters_.erase(clusters_.begin() + static_cast<ptrdiff_t>(gone));
    }
  }

  // By k-means, from the stretch that is least like the whole. Fewer than two if it falls together again.
  std::vector<Cluster> halves_of(const Cluster& whole) const {
    constexpr int kRounds = 10;
    const PlacedStretch* odd = std::ranges::min(whole.members, {}, [&](const PlacedStretch* placed) {
      return voice_similarity(placed->stretch->voice, placed->stretch->seconds, whole.voice.centroid,
                              whole.voice.seconds);
    });
    std::vector<Cluster> halves = around(whole.members, std::array{whole.voice.centroid, odd->stretch->voice});
    for (int round = 0; round < kRounds && halves.size() == 2; ++round)
      halves = around(whole.members, std::array{halves[0].voice.centroid, halves[1].voice.centroid});
    return halves;
  }

  // False if no cluster holds two voices.
  bool split_one() {
    std::vector<Cluster> best;
    Cluster* parent = nullptr;
    for (Cluster& cluster : clusters_) {
      std::vector<Cluster> halves = halves_of(cluster);
      if (halves.size() < 2 || similarity(halves[0], halves[1]) > kSurelySameVoice) continue;
      if (parent != nullptr && similarity(halves[0], halves[1]) >= similarity(best[0], best[1])) continue;
      best = std::move(halves);
      parent = &cluster;
    }
    if (parent == nullptr) return false;
    *parent = std::move(best[0]);
    clusters_.push_back(std::move(best[1]));
    return true;
  }

  const ClusteringModel& model_;
  const VoiceSearch& search_;
  const Monitor& monitor_;
  std::vector<Cluster> clusters_;
};

}  // namespace

std::vector<Voice> find_voices(std::span<const PlacedStretch> stretches, const ClusteringModel& model,
                               const VoiceSearch& search, const Monitor& monitor) {
  if (stretches.empty()) return {};
  Members clear;
  for (const PlacedStretch& placed : stretches) {
    if (clear_seconds(&placed) >= kLeastClearSeconds) clear.push_back(&placed);
  }
  if (clear.empty())
    clear = {&*std::ranges::max_element(stretches, {}, [](auto& each) { return clear_seconds(&each); })};

  VoiceFinder finder(model, search, monitor);
  const size_t blocks = (clear.size() + kBlockStretches - 1) / kBlockStretches;
  const auto start = [&](size_t block) {
    return clear.begin() + static_cast<ptrdiff_t>(block * clear.size() / blocks);
  };
  for (size_t block = 0; block < blocks; ++block) finder.add_block({start(block), start(block + 1)});
  return finder.finish();
}

}  // namespace voxport
