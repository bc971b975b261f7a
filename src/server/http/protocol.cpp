#include "server/http/protocol.h"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "hub/http.h"
#include "server/http/beast_websocket.h"
#include "server/http/multipart.h"

namespace voxport {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

constexpr size_t kReadBufferBytes = 65536;
constexpr uint32_t kMaxRequestHeaderBytes = 64'000;
constexpr size_t kMaxTargetBytes = 8192;
constexpr unsigned kHttp11 = 11;

class BeastExchange final : public HttpExchange {
 public:
  BeastExchange(Connection& connection, beast::flat_buffer& buffer, const std::atomic<bool>& stopping)
      : connection_(connection), buffer_(buffer), stopping_(stopping) {
    parser_.header_limit(kMaxRequestHeaderBytes);
    parser_.body_limit(boost::none);  // Each route has its own.
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
  }

  // Returns what is wrong with them, if anything.
  std::optional<HttpError> read_headers() {
    const auto refusal = [](int status, const std::string& problem) {
      return HttpError(status, "invalid_request", "the request's " + problem);
    };
    beast::error_code error;
    http::read_header(connection_, buffer_, parser_, error);
    if (error == asio::error::timed_out) return refusal(408, "headers stopped coming, or came too slowly");
    if (error == http::error::header_limit) {
      return refusal(400, fmt("headers are over the limit of {}", format_bytes(kMaxRequestHeaderBytes)));
    }
    if (error) return refusal(400, "headers are malformed: " + error.message());
    if (request_.target().size() > kMaxTargetBytes) return refusal(414, "URL is too long");
    // The log names the method.
    if (request_.method() == http::verb::unknown) return refusal(400, "method is unknown");
    // Else the body could be taken for the next request.
    for (const auto& field : request_) {
      if (field.name() != http::field::transfer_encoding || beast::iequals(field.value(), "chunked")) continue;
      return refusal(400, "Transfer-Encoding may only be chunked");
    }
    const std::string_view target = request_.target();
    const size_t mark = std::min(target.find('?'), target.size());
    path_ = url_decode(target.substr(0, mark));
    query_ = target.substr(std::min(mark + 1, target.size()));
    return std::nullopt;
  }

  // Sends what `reply` was given. Returns whether the connection can carry another request.
  bool finish() {
    if (is_upgraded_) return false;
    if (is_streaming()) return stream_ended_ && response_.keep_alive();
    response_.prepare_payload();
    set_keep_alive(response_.result_int() < 400);
    return !write_response(response_, /*with_body=*/request_.method() != http::verb::head) && response_.keep_alive();
  }

  bool cancelled() const override { return connection_.has_left(); }
  std::string_view method() const override { return request_.method_string(); }
  std::string_view path() const override { return path_; }
  std::string header(const std::string& name) const override { return request_[name]; }
  std::string_view client_address() const override { return connection_.client_address(); }

  std::vector<std::string> query_names() const override {
    std::vector<std::string> names;
    for (const std::string_view parameter : split(query_, '&')) {
      std::string name = url_decode(replace_all(parameter.substr(0, parameter.find('=')), "+", " "));
      if (!name.empty()) names.push_back(std::move(name));
    }
    return names;
  }

  std::string query(std::string_view name) const override {
    for (const std::string_view parameter : split(query_, '&')) {
      if (parameter.starts_with(fmt("{}=", name)))
        return url_decode(replace_all(parameter.substr(name.size() + 1), "+", " "));
    }
    return {};
  }

  std::unique_ptr<WebSocket> upgrade(std::string_view subprotocol, size_t message_bytes) override {
    // A client must wait for the answer before it sends more.
    if (!asks_for_websocket(request_) || !parser_.is_done() || buffer_.size() > 0) {
      add_header("Upgrade", "websocket");
      throw HttpError(426, "upgrade_required", "this route takes a WebSocket");
    }
    if (std::ranges::count(subprotocols(), subprotocol) > 0)
      response_.set(http::field::sec_websocket_protocol, subprotocol);
    is_upgraded_ = true;
    return accept_websocket(connection_, request_, response_, message_bytes, stopping_);
  }

  std::string read_body(uint64_t limit) override {
    if (is_multipart_form(header("Content-Type"))) throw HttpError(400, "invalid_body", "expected JSON, found a form");
    std::string body;
    read(limit, [&](std::string_view piece) { body += piece; });
    return body;
  }

  void read_form(uint64_t limit, const Receiver& begin_part, const Receiver& receive) override {
    if (!is_multipart_form(header("Content-Type"))) {
      throw HttpError(400, "invalid_body", "expected multipart/form-data, with the audio in a part named file");
    }
    MultipartParser form(header("Content-Type"), begin_part, receive);
    read(limit, [&](std::string_view piece) { form.feed(piece); });
    form.finish();
  }

  void add_header(const std::string& name, const std::string& value) override {
    require(value.find_first_of("\r\n") == std::string::npos, "the header {} has a line break", name);
    (is_streaming() ? trailers_ : response_).insert(name, value);
  }

  void reply(int status, std::string_view content_type, std::string body) override {
    response_.result(status);
    if (!content_type.empty()) response_.set(http::field::content_type, content_type);
    response_.body() = std::move(body);
  }

  void stream(std::string_view content_type, std::string_view piece) override {
    if (!is_streaming()) begin_stream(content_type);
    if (piece.empty()) return;  // An empty chunk would end the stream.
    if (response_.chunked()) return write(http::make_chunk(asio::buffer(piece)));
    write(asio::buffer(piece));
  }

  void end_stream() override {
    if (response_.chunked()) write(http::make_chunk_last(trailers_));
    stream_ended_ = true;
  }

  std::string_view streamed_type() const override { return streamed_type_; }

 private:
  using Response = http::response<http::string_body>;

  bool is_streaming() const { return !streamed_type_.empty(); }

  void read(uint64_t limit, const Receiver& receive) {
    if (!parser_.content_length() && !parser_.chunked()) {
      throw HttpError(411, "length_required", "the request has no body, or does not give its length");
    }
    const auto check_size = [&](uint64_t size) {
      if (size <= limit) return;
      throw HttpError(413, "request_too_large", fmt("the request is over the limit of {}", format_bytes(limit)));
    };
    check_size(parser_.content_length().value_or(0));
    if (!header("Content-Encoding").empty()) throw HttpError(415, "invalid_body", "the body may not be compressed");
    // Not before now, so that a client that asks first is refused without sending its body.
    if (request_.version() == kHttp11 && beast::iequals(header("Expect"), "100-continue")) {
      throw_if_unsent(write_response(Response(http::status::continue_, kHttp11), /*with_body=*/false));
    }

    std::vector<char> piece(kReadBufferBytes);
    for (uint64_t size = 0; !parser_.is_done();) {
      parser_.get().body() = {.data = piece.data(), .size = piece.size()};
      beast::error_code error;
      http::read_some(connection_, buffer_, parser_, error);
      if (error && error != http::error::need_buffer) throw_body_error(error);
      const size_t count = piece.size() - request_.body().size;
      check_size(size += count);
      receive({piece.data(), count});
    }
  }

  [[noreturn]] void throw_body_error(const beast::error_code& error) const {
    if (error == asio::error::timed_out) {
      throw HttpError(408, "request_timeout", "the request's body stopped coming, or came too slowly");
    }
    if (connection_.has_left()) throw Error(ErrorKind::cancelled, "the client left");
    throw HttpError(400, "invalid_body", "the request's body is malformed: " + error.message());
  }

  void set_keep_alive(bool possible) {
    const bool keep_alive = possible && parser_.is_done() && parser_.keep_alive() && !stopping_;
    // Spelled out, since HTTP/1.0 and 1.1 have opposite defaults.
    response_.set(http::field::connection, keep_alive ? "keep-alive" : "close");
    if (keep_alive) response_.set(http::field::keep_alive, fmt("timeout={:.0f}", connection_.idle_seconds()));
  }

  void begin_stream(std::string_view content_type) {
    streamed_type_ = content_type;
    response_.set(http::field::content_type, content_type);
    response_.set("X-Accel-Buffering", "no");
    // HTTP/1.0, which proxies often use, has no chunks: there a stream ends with its connection.
    response_.chunked(request_.version() == kHttp11);
    set_keep_alive(response_.chunked());
    throw_if_unsent(write_response(response_, /*with_body=*/false));
  }

  beast::error_code write_response(const Response& response, bool with_body) {
    http::response_serializer<http::string_body> serializer(response);
    beast::error_code error;
    if (with_body) {
      http::write(connection_, serializer, error);
    } else {
      http::write_header(connection_, serializer, error);
    }
    return error;
  }

  template <class Buffers>
  void write(const Buffers& buffers) {
    beast::error_code error;
    asio::write(connection_, buffers, error);
    throw_if_unsent(error);
  }

  static void throw_if_unsent(const beast::error_code& error) {
    if (error) throw Error(ErrorKind::cancelled, "the client left, or does not read");
  }

  Connection& connection_;
  beast::flat_buffer& buffer_;
  const std::atomic<bool>& stopping_;
  http::request_parser<http::buffer_body> parser_;
  const http::request<http::buffer_body>& request_ = parser_.get();
  std::string path_;
  std::string query_;
  Response response_{http::status::ok, kHttp11};
  http::fields trailers_;
  std::string streamed_type_;
  bool stream_ended_ = false;
  bool is_upgraded_ = false;
};

void serve_requests(Connection& connection, const HttpHandlers& handlers, const ListenerState& state) {
  // It may hold the start of the next request.
  beast::flat_buffer buffer(kReadBufferBytes);
  buffer.reserve(kReadBufferBytes);
  const auto await_request = [&] {
    const uint64_t before = state.times_full;
    return connection.await_request([&] { return state.times_full != before || state.stopping; });
  };
  while (buffer.size() > 0 || await_request()) {
    connection.restart_timeout();
    BeastExchange exchange(connection, buffer, state.stopping);
    if (const auto error = exchange.read_headers()) {
      exchange.reply(error->status, kJsonType, handlers.error_json(*error));
    } else {
      handlers.answer(exchange);
    }
    if (!exchange.finish()) return connection.linger();
  }
}

}  // namespace

ServeConnection serving_http(HttpHandlers handlers) {
  return [handlers = std::move(handlers)](Connection& connection, const ListenerState& state) {
    serve_requests(connection, handlers, state);
  };
}

}  // namespace voxport
