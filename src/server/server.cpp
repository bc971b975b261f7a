#include "server/server.h"

#include <ctime>
#include <future>

#include "base/stopwatch.h"
#include "base/version.h"
#include "server/guard.h"
#include "server/http/protocol.h"
#include "server/live/realtime.h"
#include "server/live/wyoming.h"
#include "server/page.h"
#include "server/routes/openai_json.h"

namespace voxport {
namespace {

constexpr std::string_view kRealtimeRoute = "/v1/realtime";
// Beyond those of the requests for a model: for idle clients, health checks and refusals.
constexpr size_t kSpareConnections = 256;

// A stream of events ends with the error. Any other stream is cut off without its last chunk, and if it is text, the
// error is appended first, for clients that do not notice the cut.
void send_error(const HttpError& error, HttpExchange& exchange) {
  const std::string json = error_json(error);
  const std::string_view type = exchange.streamed_type();
  if (type.empty()) return exchange.reply(error.status, kJsonType, json);
  if (type.starts_with("audio/") || error.status == kClientLeft) return;
  try {
    if (type != kEventsType) return exchange.stream(type, json);
    send_event(exchange, json);
    exchange.end_stream();
  } catch (const Error&) {
    return;  // Nobody is left to tell.
  }
}

void note_ignored_query(HttpExchange& exchange) {
  std::vector<std::string> names = exchange.query_names();
  for (std::string& name : names) name.insert(0, "?");
  exchange.note_ignored_fields(names);
}

}  // namespace

Server::Server(ServedModels models, ServerOptions options, Monitor& monitor)
    : options_(std::move(options)),
      monitor_(monitor),
      service_{.models = std::move(models), .limits = options_.limits},
      started_(std::time(nullptr)),
      http_(listen_options(options_.port),
            serving_http({.answer = [this](HttpExchange& exchange) { handle(exchange); }, .error_json = error_json})) {
  if (!options_.wyoming_port) return;
  ListenOptions wyoming = listen_options(*options_.wyoming_port);
  wyoming.port_flag = "--wyoming-port";
  wyoming_.emplace(wyoming, serving_bytes([this](ByteStream& stream) { serve_wyoming(service_, stream, monitor_); }));
}

ListenOptions Server::listen_options(int port) const {
  return {.host = options_.host,
          .port = port,
          .max_connections = options_.limits.requests + options_.limits.sessions + kSpareConnections,
          .idle_seconds = options_.limits.idle_seconds};
}

std::string Server::address(std::string_view scheme, int port) const {
  const bool is_ipv6 = options_.host.find(':') != std::string::npos;
  return fmt("{}://{}:{}", scheme, is_ipv6 ? fmt("[{}]", options_.host) : options_.host, port);
}

void Server::run() {
  std::future<void> beside;
  if (wyoming_) beside = std::async(std::launch::async, &TcpServer::run, &*wyoming_, std::ref(monitor_));
  http_.run(monitor_);
  if (beside.valid()) beside.get();
  monitor_.note("Stopping when the requests under way are answered.");
  http_.wait();
  if (wyoming_) wyoming_->wait();
}

Server::Route Server::route_for(std::string_view path) {
  const auto work = [this](std::string_view name, void (*answer)(Service&, HttpExchange&)) {
    return Route{name, "POST", Access::with_key, [this, answer](HttpExchange& exchange) { admit(exchange, answer); }};
  };
  const auto document = [](std::string_view name, Access access, std::string_view type, auto make) {
    return Route{name, "GET", access, [type, make](HttpExchange& exchange) { exchange.reply(200, type, make()); }};
  };
  const ServedModels& models = service_.models;
  for (const Route& route : {
           work("/v1/audio/transcriptions", answer_transcription),
           work("/v1/audio/translations", answer_translation),
           work("/v1/audio/speech", answer_speech),
           Route{kRealtimeRoute, "GET", Access::with_key,
                 [this](HttpExchange& exchange) { answer_realtime(service_, exchange); }},
           document("/v1/audio/voices", Access::with_key, kJsonType, [&] { return voice_list_json(models); }),
           document("/v1/models", Access::with_key, kJsonType, [&] { return model_list_json(models, started_); }),
           document(
               "/metrics", Access::with_key, "text/plain; version=0.0.4; charset=utf-8",
               [&] { return service_.metrics.render(models, service_.requests.taken(), service_.sessions.taken()); }),
           document("/health", Access::anyone, kJsonType,
                    [] { return fmt(R"({{"status":"ok","version":"{}"}})", version()); }),
       }) {
    if (route.name == path) return route;
  }
  if (constexpr std::string_view kModel = "/v1/models/"; path.starts_with(kModel)) {
    return document("/v1/models/{id}", Access::with_key, kJsonType, [&, name = path.substr(kModel.size())] {
      return model_json(models, models.id_for(name), started_);
    });
  }
  if (constexpr std::string_view kWarnings = "/v1/audio/warnings/"; path.starts_with(kWarnings)) {
    return document("/v1/audio/warnings/{id}", Access::with_key, kJsonType, [&, id = path.substr(kWarnings.size())] {
      const auto warnings = service_.warnings.find(id);
      if (!warnings) throw HttpError(404, "request_not_found", "no answer that ended lately has this X-Request-Id");
      return warnings_json(*warnings);
    });
  }
  if (is_page_file(path)) return {"/", "GET", Access::anyone, answer_page_file};
  return {.name = "unknown"};
}

void Server::admit(HttpExchange& exchange, void (*answer)(Service&, HttpExchange&)) {
  const Slots::Slot slot = service_.requests.take();
  if (!slot) throw_busy(exchange, service_.requests.why_full());
  exchange.set_id(new_request_id());
  answer(service_, exchange);
}

void Server::dispatch(const Route& route, HttpExchange& exchange) {
  check_host(options_, exchange);
  check_origin(options_, exchange);
  if (!route.answer) throw HttpError(404, "unknown_url", "there is no such route; OpenAI's are under /v1");
  if (exchange.method() == "OPTIONS") return exchange.reply(200, {}, {});
  if (route.method != (exchange.method() == "HEAD" ? "GET" : exchange.method())) {
    exchange.add_header("Allow", std::string(route.method));
    throw HttpError(405, "method_not_allowed", fmt("{} takes only {}", route.name, route.method));
  }
  if (route.access == Access::with_key) check_key(options_, exchange);
  if (route.name.starts_with("/v1/") && route.name != kRealtimeRoute) note_ignored_query(exchange);
  route.answer(exchange);
}

void Server::handle(HttpExchange& exchange) {
  const Stopwatch watch;
  const Route route = route_for(exchange.path());
  int status = 200;
  std::string reason;
  try {
    dispatch(route, exchange);
    // Only their number, since they may quote the request.
    if (!exchange.notes().empty()) reason = fmt(" warnings={}", exchange.notes().size());
  } catch (const std::exception&) {
    const HttpError error = current_http_error();
    status = error.status;
    reason = " " + error.log_message();
    send_error(error, exchange);
  }
  service_.metrics.count_request(route.name, status, watch.seconds());
  // Health checks and the page's files would flood the log.
  if (status == 200 && exchange.method() != "POST" && route.name != kRealtimeRoute) return;
  monitor_.note(fmt("{} {} {} {} {:.3f}s{}", exchange.client_address(), exchange.method(), route.name, status,
                    watch.seconds(), reason));
}

}  // namespace voxport
