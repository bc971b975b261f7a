// A bare HTTP client for a server on this machine. It asks in HTTP/1.0, so that an answer ends with its connection.
#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/os/descriptor.h"

namespace voxport {

inline std::string post_request(std::string_view path, std::string_view type, std::string_view body) {
  return fmt("POST {} HTTP/1.0\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n{}", path, type, body.size(), body);
}

inline std::string form_request(std::string_view path,
                                const std::vector<std::pair<std::string_view, std::string_view>>& parts) {
  std::string body;
  for (const auto& [name, content] : parts) {
    body += fmt("--edge\r\nContent-Disposition: form-data; name=\"{}\"\r\n\r\n{}\r\n", name, content);
  }
  return post_request(path, "multipart/form-data; boundary=edge", body + "--edge--\r\n");
}

// It leaves when it goes.
class TestClient {
 public:
  TestClient(int port, std::string_view request) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      fail_with_errno("cannot connect");
    }
    send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL);
  }

  bool has_answer() const {
    pollfd entry{.fd = socket_.get(), .events = POLLIN};
    return poll(&entry, 1, 0) > 0;
  }

  // These return all that has come so far.
  std::string read_until(std::string_view text) {
    while (answer_.find(text) == std::string::npos) require(read_some(), "the answer ended without \"{}\"", text);
    return answer_;
  }

  std::string whole() {
    while (read_some()) {
    }
    return answer_;
  }

  std::string body() {
    whole();
    return answer_.substr(answer_.find("\r\n\r\n") + 4);
  }

 private:
  bool read_some() {
    std::array<char, 16384> buffer{};
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (count > 0) answer_.append(buffer.data(), count);
    return count > 0;
  }

  Descriptor socket_;
  std::string answer_;
};

}  // namespace voxport
