#include "server/guard.h"

#include <algorithm>

#include "base/hash.h"
#include "base/os/network.h"
#include "hub/http.h"

namespace voxport {
namespace {

// Without a port, an IPv6 address's brackets or a final dot.
std::string host_name(std::string_view host) {
  if (host.starts_with('[')) return ascii_lower(host.substr(1, host.find(']') - 1));
  if (std::ranges::count(host, ':') == 1) host = host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return ascii_lower(host);
}

bool is_loopback(const std::string& name) {
  return name == "localhost" || name == "::1" || (name.starts_with("127.") && is_ip_address(name));
}

std::string origin_name(std::string_view origin) {
  if (origin.ends_with('/')) origin.remove_suffix(1);
  return ascii_lower(origin);
}

bool is_listed(const std::vector<std::string>& list, const std::string& name, std::string (*tidy)(std::string_view)) {
  return std::ranges::any_of(list, [&](const std::string& each) { return each == "*" || tidy(each) == name; });
}

}  // namespace

std::optional<std::string> check_access(const ServerOptions& options) {
  if (options.host.empty()) fail_usage("the host to listen on is empty");
  if (std::ranges::any_of(options.api_key, [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
    fail_usage("the API key must be printable ASCII without spaces, since it travels in a header");
  }
  for (const std::string& host : options.allowed_hosts) {
    if (host.find('/') != std::string::npos) fail_usage("{} is not a host's name, such as speech.example.org", host);
  }
  for (const std::string& origin : options.allowed_origins) {
    const bool well_formed =
        origin.find("://") != std::string::npos && std::ranges::count(origin_name(origin), '/') == 2;
    if (origin != "*" && !well_formed) fail_usage("{} is not an origin, such as https://app.example.org", origin);
  }
  if (!options.api_key.empty()) return std::nullopt;
  const char* advice = "Set --api-key or VOXPORT_API_KEY.";
  if (!is_loopback(host_name(options.host))) {
    return fmt("Warning: {} is open to other machines, and there is no key, so anyone who can reach it can use it. {}",
               options.host, advice);
  }
  if (std::ranges::count(options.allowed_origins, "*") > 0) {
    return fmt("Warning: any site that this machine's browser opens can use the server, as there is no key. {}",
               advice);
  }
  return std::nullopt;
}

std::optional<std::string> wyoming_warning(const ServerOptions& options) {
  if (!options.wyoming_port || is_loopback(host_name(options.host))) return std::nullopt;
  return fmt("Warning: Wyoming has no authentication, so anyone who can reach {} can use the models there{}.",
             options.host, options.api_key.empty() ? "" : ", without the API key");
}

void check_host(const ServerOptions& options, const HttpExchange& exchange) {
  const std::string name = host_name(exchange.header("Host"));
  const std::string own = host_name(options.host);
  // A browser always sends one, and an address cannot be rebound.
  if (name.empty() || name == own || is_loopback(name) || (!is_loopback(own) && is_ip_address(name))) return;
  if (is_listed(options.allowed_hosts, name, host_name)) return;
  throw HttpError(403, "host_not_allowed", fmt("this server does not answer as {}; see its --allow-host", name));
}

void check_origin(const ServerOptions& options, HttpExchange& exchange) {
  const std::string origin = origin_name(exchange.header("Origin"));
  const std::string host = ascii_lower(exchange.header("Host"));
  if (origin.empty() || origin == "http://" + host || origin == "https://" + host) return;
  if (!is_listed(options.allowed_origins, origin, origin_name)) {
    throw HttpError(403, "origin_not_allowed",
                    fmt("pages of {} may not call this server; see its --allow-origin", origin));
  }
  exchange.add_header("Access-Control-Allow-Origin", exchange.header("Origin"));
  exchange.add_header("Access-Control-Expose-Headers", "Retry-After, Voxport-Warning, X-Request-Id");
  exchange.add_header("Vary", "Origin");
  if (exchange.method() != "OPTIONS") return;
  exchange.add_header("Access-Control-Allow-Methods", "GET, POST");
  exchange.add_header("Access-Control-Allow-Headers", exchange.header("Access-Control-Request-Headers"));
  exchange.add_header("Access-Control-Max-Age", "600");
}

void check_key(const ServerOptions& options, HttpExchange& exchange) {
  if (options.api_key.empty()) return;
  constexpr std::string_view kScheme = "bearer ";
  const std::string given = exchange.header("Authorization");
  // The time that it takes to compare digests says nothing about the key.
  const auto digest = [](std::string_view key) { return Hasher().add(trim(key)).finish(); };
  if (ascii_lower(given).starts_with(kScheme) && digest(given.substr(kScheme.size())) == digest(options.api_key))
    return;
  // A browser's WebSocket can set no other header. It takes few characters there, so the key may have escapes.
  constexpr std::string_view kOffer = "openai-insecure-api-key.";
  for (const std::string& offered : exchange.subprotocols()) {
    if (!offered.starts_with(kOffer)) continue;
    const std::string key = offered.substr(kOffer.size());
    if (digest(key) == digest(options.api_key) || digest(url_decode(key)) == digest(options.api_key)) return;
    break;
  }
  exchange.add_header("WWW-Authenticate", "Bearer");
  throw HttpError(
      401, "invalid_api_key",
      given.empty() ? "this server needs its API key, as Authorization: Bearer KEY" : "the API key is wrong");
}

}  // namespace voxport
