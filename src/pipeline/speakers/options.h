// What a user can say about the speakers of a recording.
#pragma once

#include <memory>

#include "base/options/table.h"

namespace voxport {

constexpr int kMostSpeakersAskedFor = 1000;

// A name, and a recording of that voice.
struct KnownSpeaker {
  std::string name;
  fs::path file;
  std::shared_ptr<const std::string> content;  // Of a file that was sent, in place of a path.
};

// The rows in options.cpp explain the fields.
struct SpeakerOptions {
  // Saying anything about the speakers asks for them.
  bool wanted() const { return diarize || count > 0 || least > 0 || most > 0 || !known.empty(); }
  // Throws a usage error for those that do not go together.
  void check() const;

  bool diarize = false;
  int count = 0;
  int least = 0;
  int most = 0;
  std::vector<KnownSpeaker> known;
  std::string model;
  bool lettered = false;  // Those who are not known are A, B and so on, instead of Speaker 1 and Speaker 2.
};

const OptionTable<SpeakerOptions>& speaker_options();

}  // namespace voxport
