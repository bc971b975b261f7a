#include "server/routes/keep_alive_response.h"

namespace voxport {
namespace {

// Nothing may come before it.
constexpr std::string_view kVttHeader = "WEBVTT\n";

}  // namespace

void KeepAliveResponse::progress(std::string_view /*task*/, double /*done*/, double /*total*/, Unit /*unit*/) {
  if (watch_.seconds() - last_sent_ < interval_seconds_) return;
  last_sent_ = watch_.seconds();
  std::string_view filler = content_type_ == kEventsType ? ":\n\n" : "\n";
  if (content_type_ == kVttType && exchange_->streamed_type().empty()) filler = kVttHeader;
  exchange_->stream(content_type_, filler);
}

void KeepAliveResponse::finish(std::string body) {
  if (exchange_->streamed_type().empty()) return exchange_->reply(200, content_type_, std::move(body));
  exchange_->stream(content_type_, std::string_view(body).substr(content_type_ == kVttType ? kVttHeader.size() : 0));
  exchange_->end_stream();
}

}  // namespace voxport
