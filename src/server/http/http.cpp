// cpp-httplib's own loop is not used. It times each read and not a request, reads a refused body to its end, and sends
// a stream's status before the work has begun; so it is given requests through a Connection, one at a time.

#include "server/http/http.h"

#include <httplib.h>

#include <utility>

#include "server/routes/openai_json.h"

namespace voxport {
namespace {

// For a request's headers, and for whatever lies between two pieces of its content. The library would keep any amount
// of a form that lacks its boundary.
constexpr uint64_t kMaxFramingBytes = 128'000;

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& own_connection) : connection(own_connection) {}

  ssize_t read(char* into, size_t size) override {
    const size_t count = connection.read({into, size});
    return count > 0 ? static_cast<ssize_t>(count) : -1;
  }
  ssize_t write(const char* bytes, size_t size) override {
    return streamed || connection.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }

  bool is_readable() const override { return true; }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& ip, int& port) const override {
    httplib::detail::get_remote_ip_and_port(socket(), ip, port);
  }
  void get_local_ip_and_port(std::string& ip, int& port) const override {
    httplib::detail::get_local_ip_and_port(socket(), ip, port);
  }
  socket_t socket() const override { return connection.socket(); }
  time_t duration() const override { return 0; }

  Connection& connection;
  // What is kept from the library about the request, and what becomes of it.
  std::string path;
  bool expects_continue = false;
  bool streamed = false;  // The answer has gone out, so the library's is dropped.
  bool answered_well = false;
};

// The library gives its handlers no way to the stream.
thread_local ConnectionStream* current_stream = nullptr;

class LibraryExchange final : public HttpExchange {
 public:
  LibraryExchange(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader* reader)
      : request_(request), response_(response), reader_(reader) {}

  // Whatever is left of the body stays unread, and the connection is closed.
  ~LibraryExchange() override { connection_.allow(0); }

  bool cancelled() const override { return connection_.has_left(); }
  std::string_view method() const override { return request_.method; }
  std::string_view path() const override { return stream_.path; }
  std::string header(const std::string& name) const override { return request_.get_header_value(name); }
  std::string_view client_address() const override { return request_.remote_addr; }

  std::vector<std::string> query_names() const override {
    std::vector<std::string> names;
    for (const auto& [name, value] : request_.params) names.push_back(name);
    return names;
  }

  std::string read_body(uint64_t limit) override {
    if (request_.is_multipart_form_data()) throw HttpError(400, "invalid_body", "expected JSON, found a form");
    std::string body;
    read(limit, [&](std::string_view piece) { body += piece; }, *reader_);
    return body;
  }

  void read_form(uint64_t limit, const Receiver& begin_part, const Receiver& receive) override {
    if (!request_.is_multipart_form_data()) {
      throw HttpError(400, "invalid_body", "expected multipart/form-data, with the audio in a part named file");
    }
    const auto on_part = [&](const httplib::FormData& part) {
      begin_part(part.name);
      return true;
    };
    read(limit, receive, [&](const httplib::ContentReceiver& receiver) { return (*reader_)(on_part, receiver); });
  }

  void add_header(const std::string& name, const std::string& value) override {
    if (!stream_.streamed) return response_.set_header(name, value);
    trailers_ += fmt("{}: {}\r\n", name, value);
  }

  void reply(int status, std::string_view content_type, std::string body) override {
    response_.status = status;
    if (!content_type.empty()) response_.set_content(std::move(body), std::string(content_type));
    stream_.answered_well = status < 400;
  }

  void stream(std::string_view content_type, std::string_view piece) override {
    if (!stream_.streamed) begin_stream(content_type);
    if (!piece.empty()) send(is_chunked() ? fmt("{:x}\r\n{}\r\n", piece.size(), piece) : std::string(piece));
  }

  void end_stream() override {
    if (!is_chunked()) return;
    send(fmt("0\r\n{}\r\n", trailers_));
    stream_.answered_well = true;
  }

  std::string_view streamed_type() const override { return streamed_type_; }

 private:
  void read(uint64_t limit, const Receiver& receive, const std::function<bool(httplib::ContentReceiver)>& pump) {
    if (!request_.has_header("Content-Length") && !httplib::detail::is_chunked_transfer_encoding(request_.headers)) {
      throw HttpError(411, "length_required", "the request has no body, or does not give its length");
    }
    const auto check_size = [&](uint64_t size) {
      if (size <= limit) return;
      throw HttpError(413, "request_too_large", fmt("the request is over the limit of {}", format_bytes(limit)));
    };
    check_size(request_.get_header_value_u64("Content-Length"));
    if (stream_.expects_continue) send("HTTP/1.1 100 Continue\r\n\r\n");

    uint64_t size = 0;
    connection_.allow(kMaxFramingBytes);
    const bool whole = pump([&](const char* bytes, size_t count) {
      check_size(size += count);
      receive({bytes, count});
      if (count > 0) connection_.allow(kMaxFramingBytes);
      return true;
    });
    if (!whole) explain_broken_body();
  }

  [[noreturn]] void explain_broken_body() const {
    if (connection_.trouble() == Connection::Trouble::left) throw Error(ErrorKind::cancelled, "the client left");
    if (connection_.trouble() == Connection::Trouble::stalled) {
      throw HttpError(408, "request_timeout", "the request's body stopped coming, or came too slowly");
    }
    if (request_.has_header("Content-Encoding")) throw HttpError(415, "invalid_body", "the body may not be compressed");
    throw HttpError(400, "invalid_body", "the request's body is cut short, or its parts or chunks are malformed");
  }

  // HTTP/1.0, in which proxies often ask, ends a stream by closing the connection.
  bool is_chunked() const { return request_.version == "HTTP/1.1"; }

  void begin_stream(std::string_view content_type) {
    stream_.streamed = true;
    streamed_type_ = content_type;
    std::string head = fmt("HTTP/1.1 200 OK\r\nContent-Type: {}\r\nX-Accel-Buffering: no\r\n{}\r\n", content_type,
                           is_chunked() ? "Transfer-Encoding: chunked" : "Connection: close");
    for (const auto& [name, value] : response_.headers) head += fmt("{}: {}\r\n", name, value);
    send(head + "\r\n");
  }

  void send(std::string_view bytes) {
    if (!connection_.write(bytes)) throw Error(ErrorKind::cancelled, "the client left, or does not read");
  }

  const httplib::Request& request_;
  httplib::Response& response_;
  const httplib::ContentReader* reader_;  // Only a POST has one.
  ConnectionStream& stream_ = *current_stream;
  Connection& connection_ = stream_.connection;
  std::string streamed_type_;
  std::string trailers_;
};

// For the requests that the library refuses by itself.
void explain_refusal(const httplib::Request& /*request*/, httplib::Response& response) {
  if (!response.body.empty()) return;
  if (current_stream->connection.trouble() == Connection::Trouble::stalled) response.status = 408;
  const HttpError error(response.status, "invalid_request", "the request's headers are malformed, too long or late");
  response.set_content(error_json(error), std::string(kJsonType));
}

}  // namespace

class HttpProtocol::Library final : public httplib::Server {
 public:
  using httplib::Server::process_request;
};

HttpProtocol::HttpProtocol(RequestHandler handler, double idle_seconds) : library_(std::make_unique<Library>()) {
  library_->set_payload_max_length(SIZE_MAX);
  library_->set_keep_alive_timeout(static_cast<time_t>(idle_seconds));
  library_->set_default_headers({{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
  library_->set_error_handler(explain_refusal);
  library_->set_pre_routing_handler([handler](const httplib::Request& request, httplib::Response& response) {
    if (request.method == "POST") return httplib::Server::HandlerResponse::Unhandled;
    LibraryExchange exchange(request, response, nullptr);
    handler(exchange);
    return httplib::Server::HandlerResponse::Handled;
  });
  library_->Post("/", [handler = std::move(handler)](const httplib::Request& request, httplib::Response& response,
                                                     const httplib::ContentReader& reader) {
    LibraryExchange exchange(request, response, &reader);
    handler(exchange);
  });
}

HttpProtocol::~HttpProtocol() = default;

bool HttpProtocol::answer(Connection& connection, bool is_last) const {
  ConnectionStream stream(connection);
  current_stream = &stream;
  const auto prepare = [&](httplib::Request& request) {
    // Its routes are regular expressions, which a long path should not meet.
    stream.path = std::exchange(request.path, "/");
    // A client that asks first is told to go on only when its body is wanted.
    stream.expects_continue = ascii_lower(request.get_header_value("Expect")) == "100-continue";
    request.headers.erase("Expect");
    request.headers.erase("Upgrade");
    request.ranges.clear();
  };
  std::string address;
  int port = 0;
  stream.get_remote_ip_and_port(address, port);
  connection.allow(kMaxFramingBytes);
  bool closed = false;
  const bool sent = library_->process_request(stream, address, port, "", 0, is_last, closed, prepare);
  current_stream = nullptr;
  return sent && stream.answered_well && !closed && !is_last;
}

}  // namespace voxport
