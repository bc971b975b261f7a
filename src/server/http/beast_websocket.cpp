#include "server/http/beast_websocket.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "base/stopwatch.h"

namespace voxport {
namespace {

namespace websocket = boost::beast::websocket;

class BeastWebSocket final : public WebSocket {
 public:
  BeastWebSocket(Connection& connection, size_t message_bytes, const std::atomic<bool>& stopping)
      : stream_(connection.socket_for(io_)), idle_seconds_(connection.idle_seconds()), stopping_(stopping) {
    stream_.read_message_max(message_bytes);
    stream_.auto_fragment(false);
    stream_.control_callback([this](auto&&...) { heard(); });
  }

  void accept(const BeastRequest& request, const boost::beast::http::fields& headers) {
    stream_.set_option(websocket::stream_base::decorator([&headers](websocket::response_type& response) {
      for (const auto& field : headers) response.set(field.name_string(), field.value());
      response.erase(boost::beast::http::field::server);
    }));
    stream_.async_accept(request, done());
    finish(idle_seconds_);
    read_on();
  }

  std::optional<std::string> receive(std::chrono::milliseconds longest) override {
    for (const auto end = std::chrono::steady_clock::now() + longest; !message_ && !error_;) {
      if (io_.run_one_until(end) == 0) break;
    }
    keep_alive();
    std::optional<std::string> message = std::exchange(message_, std::nullopt);
    if (message) read_on();
    return message;
  }

  void keep_alive() override {
    io_.poll();
    // While a message waits, nothing is read, and so no answer to a ping could be seen.
    if (message_) return heard();
    if (silence_.seconds() > idle_seconds_) error_ = boost::asio::error::timed_out;
    throw_if_broken();
    if (silence_.seconds() < idle_seconds_ / 3 || std::exchange(has_pinged_, true)) return;
    stream_.async_ping({}, done());
    finish(idle_seconds_);
  }

  void send(const std::string& message) override {
    throw_if_broken();
    stream_.async_write(boost::asio::buffer(message), done());
    finish(idle_seconds_);
  }

  void close(Closing why) override {
    constexpr double kClosingSeconds = 2;
    if (error_) return;
    stream_.async_close(static_cast<uint16_t>(why), done());
    run_until_done(kClosingSeconds);
  }

  bool is_server_stopping() const override { return stopping_; }

 private:
  using ErrorCode = Connection::ErrorCode;

  // One type of handler for all, as each type is compiled anew.
  struct Done {
    void operator()(const ErrorCode& error, size_t /*bytes*/ = 0) const {
      self->is_done_ = true;
      if (error) self->error_ = error;
    }
    BeastWebSocket* self;
  };

  Done done() {
    is_done_ = false;
    return {this};
  }

  // An operation that is left unfinished never goes on, since nothing runs after an error.
  void run_until_done(double seconds) {
    for (const Stopwatch waited; !is_done_ && !error_; io_.run_one_for(std::chrono::milliseconds(100))) {
      if (waited.seconds() > seconds) error_ = boost::asio::error::timed_out;
    }
  }

  void finish(double seconds) {
    run_until_done(seconds);
    throw_if_broken();
  }

  void throw_if_broken() const {
    if (error_) throw Error(ErrorKind::cancelled, "the WebSocket ended: " + error_.message());
  }

  void heard() {
    silence_ = {};
    has_pinged_ = false;
  }

  void read_on() {
    constexpr size_t kPieceBytes = 65536;
    stream_.async_read_some(buffer_, kPieceBytes, [this](const ErrorCode& error, size_t /*bytes*/) {
      if (error) return void(error_ = error);
      heard();
      if (!stream_.is_message_done()) return read_on();
      message_.emplace(static_cast<const char*>(buffer_.data().data()), buffer_.size());
      buffer_.clear();
      if (buffer_.capacity() > 2 * kPieceBytes) buffer_.shrink_to_fit();
    });
  }

  boost::asio::io_context io_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  boost::beast::flat_buffer buffer_;
  websocket::stream<Connection::Socket, /*deflateSupported=*/false> stream_;
  double idle_seconds_;
  const std::atomic<bool>& stopping_;
  std::optional<std::string> message_;
  ErrorCode error_;
  bool is_done_ = false;
  Stopwatch silence_;
  bool has_pinged_ = false;
};

}  // namespace

bool asks_for_websocket(const BeastRequest& request) { return websocket::is_upgrade(request); }

std::unique_ptr<WebSocket> accept_websocket(Connection& connection, const BeastRequest& request,
                                            const boost::beast::http::fields& headers, size_t message_bytes,
                                            const std::atomic<bool>& stopping) {
  auto socket = std::make_unique<BeastWebSocket>(connection, message_bytes, stopping);
  socket->accept(request, headers);
  return socket;
}

}  // namespace voxport
