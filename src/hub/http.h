// HTTP through libcurl, with the system's proxies and certificates.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/monitor.h"

namespace voxport {

// A failure that is worth a retry: a broken connection, a busy server.
class TransientError : public Error {
 public:
  explicit TransientError(const std::string& message, double wait = 0, std::string_view advice = kUsualAdvice)
      : Error(ErrorKind::failed, message), wait_(wait), advice_(advice) {}
  // Seconds, if the server named them.
  double wait() const { return wait_; }
  std::string_view advice() const { return advice_; }

  static constexpr std::string_view kUsualAdvice = "check the network, any proxy and HF_ENDPOINT, and run again";

 private:
  double wait_;
  std::string_view advice_;  // A literal.
};

struct HttpResponse {
  long status = 0;
  // Names are in lower case. Those that start with "x-" are kept from earlier answers in a chain of redirects.
  std::map<std::string, std::string> headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  std::string header(const std::string& name) const;
};

struct HttpRequest {
  std::string url;
  bool head = false;
  uint64_t offset = 0;  // Asks for the bytes from here on.
  // Takes the body of a successful answer, piece by piece. Without it, the body is kept in the response.
  std::function<void(const HttpResponse&, std::string_view)> receive;
};

// Requests share their connections.
class Http {
 public:
  // `token` goes to the scheme, host and port of `home`, and nowhere else.
  Http(const std::string& home, std::string token, Monitor& monitor);

  // Follows redirects. Throws unless an answer came, or if it says to come back later.
  HttpResponse send(HttpRequest request);
  // Runs `attempt` again, after growing pauses, while it throws a TransientError.
  void with_retries(const std::function<void()>& attempt);
  // A server that asks for a longer pause is given up on at once.
  void set_longest_pause(double seconds) { longest_pause_ = seconds; }

  bool has_token() const { return !token_.empty(); }
  void forget_token() { token_.clear(); }

 private:
  HttpResponse exchange(const HttpRequest& request);
  void throw_if_busy(const HttpResponse& response, const std::string& origin) const;

  std::unique_ptr<void, void (*)(void*)> curl_;
  std::string home_origin_;
  std::string token_;
  Monitor* monitor_;
  bool ever_answered_ = false;
  // The hub counts requests in windows of five minutes.
  double longest_pause_ = 310;
};

// Percent-encodes all but letters, digits and "-._~".
std::string url_encode(std::string_view text);
std::string url_decode(std::string_view text);

}  // namespace voxport
