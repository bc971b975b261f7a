#include "pipeline/speakers/diarizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/profile.h"
#include "models/tasks/recognizer.h"
#include "pipeline/audio/recording.h"
#include "pipeline/clustering/assignment.h"
#include "pipeline/speakers/error_rate.h"
#include "pipeline/speakers/reconstruction.h"

namespace voxport {
namespace {

// Of a known speaker's recording: how much is used, and the least speech that it must have.
constexpr double kMostReferenceSeconds = 120;
constexpr double kLeastReferenceSeconds = 1;
// By voice_similarity.
constexpr double kKnownVoice = 0.52;
// Where the windows are undecided, their vote flickers. In seconds, the least that counts as a pause or as a turn.
constexpr double kShortestPause = 0.15;
constexpr double kShortestTurn = 0.05;
// Somebody who is never heard alone needs this much speech, and this share of all, to count as a speaker.
constexpr double kLeastUnheardSeconds = 0.5;
constexpr double kLeastUnheardShare = 0.02;

double frame_seconds(const Diarizer& diarizer) {
  return static_cast<double>(diarizer.segmenter.window().frame_step) / kRecognizerSampleRate;
}

std::vector<Voice> voices_in(std::span<const std::span<const SegmentedWindow>> lanes, const Diarizer& diarizer,
                             const VoiceSearch& search, const Monitor& monitor) {
  const ProfiledStage stage("clustering voices");
  std::vector<PlacedStretch> stretches;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    for (const SegmentedWindow& window : lanes[lane]) {
      for (const Stretch& stretch : window.stretches) stretches.push_back({&stretch, &window, lane});
    }
  }
  return find_voices(stretches, diarizer.clustering, search, monitor);
}

// The one that speaks longest.
Voice main_voice(const KnownSpeaker& speaker, const Diarizer& diarizer, Monitor& monitor) {
  const AudioRange start{.duration = kMostReferenceSeconds};
  const Recording recording = speaker.content ? Recording::from_bytes("the reference", *speaker.content, start)
                                              : Recording::from_file(speaker.file, start);
  const std::unique_ptr<AudioSource> source = recording.open(monitor);
  SlidingWindows windows(diarizer.segmenter, diarizer.embedder);
  for (std::span<const float> samples; !(samples = source->read()).empty();) windows.add(samples, monitor);
  const std::span<const SegmentedWindow> heard = windows.finish(monitor);
  const std::vector<Voice> voices =
      voices_in({&heard, 1}, diarizer,
                {.frame_seconds = frame_seconds(diarizer), .step_seconds = windows.step_seconds()}, monitor);
  const auto longest = std::ranges::max_element(voices, {}, &Voice::seconds);
  require(longest != voices.end() && longest->seconds >= kLeastReferenceSeconds,
          "{} has less than {} s of speech; give a few seconds of that voice alone", recording.name,
          kLeastReferenceSeconds);
  return *longest;
}

// For each voice, the name of the known speaker who has it, or none.
std::vector<std::string> known_names(std::span<const Voice> voices, const std::map<std::string, Voice>& known) {
  std::vector<std::vector<double>> gains;
  for (const Voice& voice : voices) {
    gains.emplace_back();
    for (const auto& [name, other] : known) {
      const double similarity = voice_similarity(voice.centroid, voice.seconds, other.centroid, other.seconds);
      gains.back().push_back(similarity >= kKnownVoice ? cosine(voice.centroid, other.centroid) : 0);
    }
  }
  std::vector<std::string> names;
  for (const std::optional<size_t> match : best_assignment(gains)) {
    const bool is_known = match && gains[names.size()][*match] > 0;
    names.push_back(is_known ? std::next(known.begin(), static_cast<ptrdiff_t>(*match))->first : "");
  }
  return names;
}

// A turn whose speaker is still a number.
struct NumberedTurn {
  Turn turn;
  size_t voice;
};

void place_turns(std::span<const VoiceTurn> found, const SegmentationWindow& window, double duration, AudioLabel label,
                 std::vector<NumberedTurn>& turns) {
  // The middle of what the frame sees.
  const auto time = [&](int64_t frame) {
    return std::min(
        static_cast<double>((2 * frame * window.frame_step) + window.frame_samples) / 2 / kRecognizerSampleRate,
        duration);
  };
  for (const auto& [first, end, voice] : found) {
    if (time(end) - time(first) >= kShortestTurn) turns.push_back({{time(first), time(end), "", label}, voice});
  }
}

bool counts_as_speaker(size_t voice, std::span<const NumberedTurn> turns) {
  double own = 0;
  double all = 0;
  for (const NumberedTurn& each : turns) {
    all += each.turn.end - each.turn.start;
    if (each.voice == voice) own += each.turn.end - each.turn.start;
  }
  return own >= std::max(kLeastUnheardSeconds, kLeastUnheardShare * all);
}

}  // namespace

Diarizer::Diarizer(const SpeakerSegmenter& segments, const SpeakerEmbedder& embeds, ClusteringModel clusters)
    : segmenter(segments), embedder(embeds), clustering(std::move(clusters)) {
  require(std::cmp_equal(clustering.plda.inputs(), embedder.sizes().dimension),
          "its PLDA is for embeddings of {} numbers, but its embedding model gives {}", clustering.plda.inputs(),
          embedder.sizes().dimension);
}

SpeakerRequest::SpeakerRequest(const Diarizer& models, SpeakerOptions wanted, Monitor& monitor)
    : diarizer(models), options(std::move(wanted)) {
  for (const KnownSpeaker& speaker : options.known) {
    try {
      const Voice heard = main_voice(speaker, diarizer, monitor);
      add_scaled(known[speaker.name].centroid, heard.centroid, 1);
      known[speaker.name].seconds += heard.seconds;
    } catch (const Error& error) {
      monitor.throw_if_cancelled();
      fail_option("known_speaker", "cannot learn the voice of {}: {}", speaker.name, error.what());
    }
  }
}

std::string SpeakerRequest::unknown_name(size_t number) const {
  constexpr size_t kLetters = 26;
  for (size_t tried = 1;; ++tried) {
    std::string name = options.lettered ? "" : fmt("Speaker {}", tried);
    for (size_t rest = tried; options.lettered && rest > 0; rest = (rest - 1) / kLetters)
      name.insert(name.begin(), static_cast<char>('A' + ((rest - 1) % kLetters)));
    if (!known.contains(name) && number-- == 0) return name;
  }
}

SpeakerStream::SpeakerStream(const SpeakerRequest& request, std::vector<AudioLabel> lanes)
    : request_(&request),
      labels_(std::move(lanes)),
      lanes_(labels_.size(), SlidingWindows(request.diarizer.segmenter, request.diarizer.embedder)) {}

void SpeakerStream::add(size_t lane, std::span<const float> samples, const Monitor& monitor) {
  lanes_[lane].add(samples, monitor);
}

Diarization SpeakerStream::finish(const Monitor& monitor) {
  const Diarizer& diarizer = request_->diarizer;
  const SpeakerOptions& options = request_->options;
  std::vector<std::span<const SegmentedWindow>> heard;
  heard.reserve(lanes_.size());
  for (SlidingWindows& lane : lanes_) heard.push_back(lane.finish(monitor));
  const int most = options.count > 0 ? options.count : options.most;
  const VoiceSearch search{.least = static_cast<size_t>(std::max({options.count, options.least, 1})),
                           .most = most > 0 ? most : SIZE_MAX,
                           .frame_seconds = frame_seconds(diarizer),
                           .step_seconds = lanes_[0].step_seconds()};
  const std::vector<Voice> voices = voices_in(heard, diarizer, search, monitor);

  std::vector<NumberedTurn> all;
  std::vector<NumberedTurn> exclusive;
  const double shortest_pause = std::max(diarizer.clustering.shortest_pause, kShortestPause);
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    const VoiceTurns found = reconstruct_turns(heard[lane], voices, std::lrint(shortest_pause / search.frame_seconds));
    place_turns(found.all, diarizer.segmenter.window(), lanes_[lane].seconds(), labels_[lane], all);
    place_turns(found.exclusive, diarizer.segmenter.window(), lanes_[lane].seconds(), labels_[lane], exclusive);
  }
  if (voices.size() == search.most || !counts_as_speaker(voices.size(), all))
    std::erase_if(all, [&](const NumberedTurn& each) { return each.voice == voices.size(); });

  std::vector<std::string> names = known_names(voices, request_->known);
  names.emplace_back();
  size_t unknown = 0;
  const auto named = [&](std::vector<NumberedTurn>& numbered) {
    std::ranges::stable_sort(numbered, {}, [](const NumberedTurn& each) { return each.turn.start; });
    std::vector<Turn> turns;
    for (const auto& [turn, voice] : numbered) {
      if (names[voice].empty()) names[voice] = request_->unknown_name(unknown++);
      turns.emplace_back(turn).speaker = names[voice];
    }
    return turns;
  };
  // Speakers are numbered as they first lead, so that a transcript starts with the first.
  Diarization result{.exclusive = named(exclusive)};
  result.turns = named(all);
  if (const size_t found = speakers_of(result.turns).size(); found < search.least && search.least > 1) {
    result.warnings.push_back(
        {0, lanes_[0].seconds(),
         fmt("{} speakers were asked for, but only {} could be told apart", search.least, found)});
  }
  return result;
}

}  // namespace voxport
