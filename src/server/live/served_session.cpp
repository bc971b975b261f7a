#include "server/live/served_session.h"

#include <algorithm>

#include "text/unicode/language.h"

namespace voxport {
namespace {

LiveOptions usable_options(const LiveHints& hints, const RecognitionCapabilities& model) {
  constexpr size_t kMostKeywords = 10'000;
  LiveOptions options{.transcribe = {.pause = std::clamp(hints.pause, kShortestEndingPause, kLongestEndingPause)},
                      .speech_threshold = std::clamp(hints.threshold, 0.05F, 0.99F)};
  RecognitionOptions& recognition = options.transcribe.recognition;
  if (const auto tag = language_tag(hints.language); tag && model.knows(*tag)) recognition.language = *tag;
  if (model.honours("prompt")) recognition.prompt = hints.prompt;
  for (const std::string& keyword : hints.keywords) {
    if (model.honours("hotwords") && recognition.hotwords.size() < kMostKeywords &&
        model.hotword_problem(keyword, recognition).empty())
      recognition.hotwords.push_back(keyword);
  }
  return options;
}

}  // namespace

ServedSession::ServedSession(Service& service, const RecognitionModel& model, const LiveHints& hints)
    : metrics_(&service.metrics),
      model_(&model),
      session_(model.open_session(usable_options(hints, model.capabilities))) {}

double ServedSession::push_some(std::string_view& bytes, const WireFormat& format) {
  if (session_->is_full()) {
    session_->wait(LiveSession::kMoment);
    return 0;
  }
  const std::string_view piece = bytes.substr(0, format.bytes_in_second());
  bytes.remove_prefix(piece.size());
  session_->push(decoder_.decode(piece, format), format.rate);
  const double seconds = static_cast<double>(piece.size()) / static_cast<double>(format.bytes_in_second());
  metrics_->count_audio(model_->id, seconds);
  return seconds;
}

std::chrono::milliseconds ServedSession::patience() const {
  return std::chrono::milliseconds(session_->is_idle() ? 100 : 10);
}

}  // namespace voxport
