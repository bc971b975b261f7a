#include "server/http/byte_stream.h"

#include <boost/asio/write.hpp>
#include <vector>

#include "server/http/connection.h"

namespace voxport {
namespace {

class ConnectionBytes final : public ByteStream {
 public:
  ConnectionBytes(Connection& connection, const ListenerState& state) : connection_(connection), state_(state) {}

  std::optional<std::string_view> read(std::chrono::milliseconds longest) override {
    if (!connection_.is_ready_within(Connection::Socket::wait_read, longest)) return std::string_view();
    Connection::ErrorCode error;
    const size_t count = connection_.read_some(boost::asio::buffer(bytes_), error);
    return error ? std::nullopt : std::optional(std::string_view(bytes_.data(), count));
  }

  void write(std::string_view bytes) override {
    Connection::ErrorCode error;
    boost::asio::write(connection_, boost::asio::buffer(bytes), error);
    if (error) throw Error(ErrorKind::cancelled, "the client left, or does not read");
  }

  bool cancelled() const override { return connection_.has_left(); }
  std::string_view client_address() const override { return connection_.client_address(); }
  const ListenerState& listener() const override { return state_; }

 private:
  Connection& connection_;
  const ListenerState& state_;
  std::vector<char> bytes_ = std::vector<char>(65536);
};

}  // namespace

ServeConnection serving_bytes(std::function<void(ByteStream&)> serve) {
  return [serve = std::move(serve)](Connection& connection, const ListenerState& state) {
    ConnectionBytes stream(connection, state);
    serve(stream);
    connection.linger();
  };
}

}  // namespace voxport
