// A client's socket as a blocking stream for Beast's algorithms, with the timeouts that Asio's blocking calls lack.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <string>

namespace voxport {

class Connection {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using ErrorCode = boost::system::error_code;

  // A request may keep the server waiting for `idle_seconds`, and earns a second back for this many bytes. So a client
  // that trickles times out like one that is silent.
  static constexpr double kMinBytesPerSecond = 1000;

  Connection(Socket socket, double idle_seconds);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const std::string& client_address() const { return client_address_; }
  double idle_seconds() const { return idle_seconds_; }

  // Waits for a request's first byte. False if the client left, the wait timed out, or `give_up` ended it.
  bool await_request(const std::function<bool()>& give_up);
  void restart_timeout() { seconds_left_ = idle_seconds_; }

  // Asio's SyncReadStream and SyncWriteStream. A timeout is the error `timed_out`.
  template <class Buffers>
  size_t read_some(const Buffers& buffers, ErrorCode& error) {
    return transfer(Socket::wait_read, [&] { return socket_.read_some(buffers, error); }, error);
  }
  template <class Buffers>
  size_t write_some(const Buffers& buffers, ErrorCode& error) {
    return transfer(Socket::wait_write, [&] { return socket_.write_some(buffers, error); }, error);
  }
  // Those concepts also name throwing forms, which Beast never calls.
  template <class Buffers>
  size_t read_some(const Buffers& buffers);
  template <class Buffers>
  size_t write_some(const Buffers& buffers);

  // Whether the client has closed at least its sending half. Does not wait, and may be called from any thread.
  bool has_left() const;
  // Closing a socket with unread bytes resets it, and the client may lose the response. So this stops sending, and
  // discards what arrives for a moment.
  void linger();

  bool is_ready_within(Socket::wait_type direction, std::chrono::milliseconds longest) const;
  // The same connection, for asynchronous calls on a thread that runs `io`.
  Socket socket_for(boost::asio::io_context& io) const;

 private:
  // Repeats `attempt`, which sets `error`, for as long as it would block and time is left.
  size_t transfer(Socket::wait_type direction, const std::function<size_t()>& attempt, ErrorCode& error);
  bool is_ready_soon(Socket::wait_type direction) const;

  Socket socket_;
  int descriptor_;
  std::string client_address_;
  double idle_seconds_;
  double seconds_left_;
};

}  // namespace voxport
