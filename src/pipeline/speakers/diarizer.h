// Who speaks when, in a recording of any length.
#pragma once

#include "pipeline/speakers/options.h"
#include "pipeline/speakers/sliding_windows.h"
#include "pipeline/speakers/turns.h"
#include "pipeline/speakers/voices.h"

namespace voxport {

// Each list is in the order of the starts.
struct Diarization {
  std::vector<Turn> turns;
  std::vector<Turn> exclusive;  // Where several speak at once, only the likeliest.
  std::vector<Warning> warnings;
};

// The models, which any number of threads may share. The networks must outlive it.
struct Diarizer {
  Diarizer(const SpeakerSegmenter& segments, const SpeakerEmbedder& embeds, ClusteringModel clusters);

  const SpeakerSegmenter& segmenter;
  const SpeakerEmbedder& embedder;
  ClusteringModel clustering;
};

// What is the same for all the recordings of one call.
struct SpeakerRequest {
  // Embeds the known speakers' recordings. It is a usage error if one cannot be read, or says too little.
  SpeakerRequest(const Diarizer& models, SpeakerOptions wanted, Monitor& monitor);

  // The name of the `number`th speaker who is not known, from 0.
  std::string unknown_name(size_t number) const;

  const Diarizer& diarizer;
  SpeakerOptions options;
  std::map<std::string, Voice> known;
};

// One recording. Its lanes, which are tracks or channels, are segmented separately and share their speakers.
class SpeakerStream {
 public:
  // The request must outlive it.
  SpeakerStream(const SpeakerRequest& request, std::vector<AudioLabel> lanes);

  void add(size_t lane, std::span<const float> samples, const Monitor& monitor);
  // At the end. If it is cancelled, it may be called again.
  Diarization finish(const Monitor& monitor);

 private:
  const SpeakerRequest* request_;
  std::vector<AudioLabel> labels_;
  std::vector<SlidingWindows> lanes_;
};

}  // namespace voxport
