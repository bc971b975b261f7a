// A response that may take longer than a client waits in silence: OpenAI's give up after ten minutes.
#pragma once

#include "base/stopwatch.h"
#include "server/http/exchange.h"

namespace voxport {

// As the monitor of the work, it begins the answer once `interval_seconds` have passed, with filler that the answer's
// readers skip, and sends more of it as often.
class KeepAliveResponse final : public Monitor {
 public:
  KeepAliveResponse(HttpExchange& exchange, std::string_view content_type, double interval_seconds)
      : exchange_(&exchange), content_type_(content_type), interval_seconds_(interval_seconds) {}

  void note(std::string_view message) override { exchange_->note(message); }
  bool cancelled() const override { return exchange_->cancelled(); }
  void progress(std::string_view task, double done, double total, Unit unit) override;

  // The whole of an answer that is no stream of events.
  void finish(std::string body);

 private:
  HttpExchange* exchange_;
  std::string_view content_type_;
  double interval_seconds_;
  Stopwatch watch_;
  double last_sent_ = 0;
};

}  // namespace voxport
