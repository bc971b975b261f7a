// A live session as both protocols use it: a client's hints become options, and its bytes samples.
#pragma once

#include "server/events/wire_audio.h"
#include "server/service/service.h"

namespace voxport {

// Those that the model cannot use are left out, since these clients take any error for the end.
struct LiveHints {
  std::string language;
  std::string prompt;
  std::vector<std::string> keywords;
  double pause = kUsualPause;
  float threshold = kSpeechThreshold;
};

class ServedSession {
 public:
  ServedSession(Service& service, const RecognitionModel& model, const LiveHints& hints);

  // Takes up to a second off the front of `bytes`, unless the model is too far behind. Returns the seconds taken.
  double push_some(std::string_view& bytes, const WireFormat& format);
  // How long its owner may wait for the client, without holding up the next word.
  std::chrono::milliseconds patience() const;

  LiveSession* operator->() const { return session_.get(); }

 private:
  Metrics* metrics_;
  const RecognitionModel* model_;
  std::unique_ptr<LiveSession> session_;
  WireDecoder decoder_;
};

}  // namespace voxport
