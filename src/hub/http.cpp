#include "hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <thread>

#include "base/os/file_status.h"
#include "base/os/polling.h"
#include "base/os/system.h"
#include "base/version.h"

namespace voxport {
namespace {

constexpr int kMaxRedirects = 10;
constexpr int kMaxAttempts = 5;
constexpr double kFirstPauseSeconds = 0.5;
constexpr long kConnectSeconds = 15;
constexpr long kStallSeconds = 60;
// The hub's lists come in pages far below this.
constexpr size_t kLargestKeptBody = 64'000'000;

CURL* new_handle() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* curl = kStarted == CURLE_OK ? curl_easy_init() : nullptr;
  require(curl != nullptr, "cannot start libcurl");
  return curl;
}

// As "https://host:443"; empty if `url` is none.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return ascii_lower(text == nullptr ? "" : text);
  };
  return fmt("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT));
}

// The path built into libcurl is that of the machine that built it.
std::optional<std::string> certificate_bundle() {
  for (const char* variable : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (auto file = environment(variable)) return file;
  }
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (may_read(file)) return file;
  }
  return std::nullopt;
}

// What libcurl's callbacks share. No exception may pass through them.
struct Transfer {
  CURL* curl;
  const HttpRequest* request;
  const Monitor* monitor;
  HttpResponse response;
  std::exception_ptr failure;

  void take_header(std::string_view line) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    const size_t colon = line.find(':');
    if (colon != line.npos) response.headers[ascii_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }

  void take_body(std::string_view bytes) {
    if (request->receive && response.ok()) return request->receive(response, bytes);
    require(response.body.size() < kLargestKeptBody, "the server's answer does not end");
    response.body += bytes;
  }

  template <void (Transfer::*Take)(std::string_view)>
  static size_t on_bytes(char* data, size_t /*one*/, size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      (transfer.*Take)({data, size});
      return size;
    } catch (...) {
      transfer.failure = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  static int on_tick(void* self, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                     curl_off_t /*unused*/) {
    return static_cast<Transfer*>(self)->monitor->cancelled() ? 1 : 0;
  }
};

[[noreturn]] void fail_transfer(CURLcode code, const std::string& origin, std::string_view detail) {
  const std::string problem = fmt("{}: {}", origin, detail.empty() ? curl_easy_strerror(code) : detail);
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    fail("cannot trust {}; set SSL_CERT_FILE to the certificates that your network uses", problem);
  }
  require(code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT, "cannot fetch from {}", problem);
  throw TransientError(fmt("no whole answer from {}", problem));
}

// From `RateLimit: "api";r=0;t=55`: no request is left for 55 s. Every answer has one, even while some are left.
std::optional<double> seconds_until_reset(const HttpResponse& response) {
  std::optional<double> longest;
  const std::string limits = replace_all(response.header("ratelimit"), " ", "");
  for (const std::string_view limit : split(limits, ',')) {
    const std::vector<std::string_view> parts = split(limit, ';');
    if (std::ranges::count(parts, "r=0") == 0) continue;
    for (const std::string_view part : parts) {
      if (part.starts_with("t=")) longest = std::max(longest, parse_number(part.substr(2)));
    }
  }
  return longest;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Http::Http(const std::string& home, std::string token, Monitor& monitor)
    : curl_(new_handle(), curl_easy_cleanup),
      home_origin_(origin_of(home)),
      token_(std::move(token)),
      monitor_(&monitor) {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt("voxport/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  const auto stall_seconds = parse_integer(environment("HF_HUB_DOWNLOAD_TIMEOUT").value_or(""));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(stall_seconds.value_or(kStallSeconds)));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &Transfer::on_bytes<&Transfer::take_header>);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &Transfer::on_bytes<&Transfer::take_body>);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &Transfer::on_tick);
  if (const auto file = certificate_bundle()) {
    for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO})
      curl_easy_setopt(curl, option, file->c_str());
  }
  if (const auto folder = environment("SSL_CERT_DIR")) {
    for (const CURLoption option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}) {
      curl_easy_setopt(curl, option, folder->c_str());
    }
  }
}

HttpResponse Http::exchange(const HttpRequest& request) {
  CURL* curl = curl_.get();
  const std::string origin = origin_of(request.url);
  require(origin.starts_with("https:") || (origin.starts_with("http:") && home_origin_.starts_with("http:")),
          "refusing to follow the hub to an address that is not https");
  const bool with_token = !token_.empty() && origin == home_origin_;
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      with_token ? curl_slist_append(nullptr, ("Authorization: Bearer " + token_).c_str()) : nullptr,
      curl_slist_free_all);

  Transfer transfer{.curl = curl, .request = &request, .monitor = monitor_};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, request.head ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(curl, CURLOPT_RANGE, request.offset > 0 ? fmt("{}-", request.offset).c_str() : nullptr);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  for (const CURLoption option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) {
    curl_easy_setopt(curl, option, &transfer);
  }
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl_easy_perform(curl);
  // These two point into this call's frame.
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  ever_answered_ |= transfer.response.status != 0;
  monitor_->throw_if_cancelled();
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) fail_transfer(code, origin, detail.data());
  return std::move(transfer.response);
}

void Http::throw_if_busy(const HttpResponse& response, const std::string& origin) const {
  const double asked = parse_number(response.header("retry-after")).value_or(0);
  if (response.status == 429) {
    const std::optional<double> reset = seconds_until_reset(response);
    const std::string_view hint = has_token() ? "" : ", which is higher with a token in `token` or HF_TOKEN";
    // The seconds are rounded down.
    throw TransientError(fmt("{} has had too many requests for its rate limit (HTTP 429){}", origin, hint),
                         reset ? *reset + 1 : asked, "run again later");
  }
  if (response.status == 408 || (response.status >= 500 && response.status != 501)) {
    throw TransientError(fmt("{} is busy or broken (HTTP {})", origin, response.status), asked);
  }
}

HttpResponse Http::send(HttpRequest request) {
  std::map<std::string, std::string> kept;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    HttpResponse response = exchange(request);
    throw_if_busy(response, origin_of(request.url));
    response.headers.merge(kept);
    const char* location = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &location);
    if (location == nullptr) return response;
    request.url = location;
    kept = std::move(response.headers);
    std::erase_if(kept, [](const auto& header) { return !header.first.starts_with("x-"); });
  }
  fail("the hub redirects more than {} times", kMaxRedirects);
}

void Http::with_retries(const std::function<void()>& attempt) {
  double pause = kFirstPauseSeconds;
  for (int attempts = 1;; ++attempts, pause *= 2) {
    try {
      return attempt();
    } catch (const TransientError& error) {
      // If no request was ever answered there is probably no network, so it gives up sooner.
      require(attempts < (ever_answered_ ? kMaxAttempts : 2), "{}; {}", error.what(), error.advice());
      require(error.wait() <= longest_pause_, "{}; run again in {:.0f} s", error.what(), error.wait());
      const std::chrono::duration<double> wait(std::max(pause, error.wait()));
      if (ever_answered_) monitor_->note(fmt("{}; trying again in {} s.", error.what(), wait.count()));
      for (const auto end = std::chrono::steady_clock::now() + wait; std::chrono::steady_clock::now() < end;) {
        monitor_->throw_if_cancelled();
        std::this_thread::sleep_for(kCancelCheckInterval);
      }
    }
  }
}

std::string url_encode(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  require(encoded != nullptr, "out of memory");
  return encoded.get();
}

std::string url_decode(std::string_view text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size),
                                                       curl_free);
  require(decoded != nullptr, "out of memory");
  return {decoded.get(), static_cast<size_t>(size)};
}

}  // namespace voxport
